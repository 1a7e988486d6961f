/// Vectorised transcendental functions. The polynomials are accurate to a few ULP. All
/// functions propagate NaN.
namespace ty::kernels::HWY_NAMESPACE {

inline constexpr float log2OfE = std::numbers::log2e_v<float>;

/// Evaluates a polynomial by Horner's rule. The constant coefficient comes first.
template <class... Rest>
TY_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
    if constexpr (sizeof...(rest) == 0)
        return splat(first);
    else
        return polynomial(x, rest...) * x + first;
}

#if HWY_TARGET == HWY_AVX3

/// 2^(n/32) for each n below 32.
alignas(64) inline constexpr std::array<float, 32> rootsOfTwo = [] {
    constexpr double step = 1.0218971486541166782;
    std::array<float, 32> roots{};
    double root = 1;
    for (float& entry : roots)
        entry = static_cast<float>(std::exchange(root, root * step));
    return roots;
}();

/// Highway has none of these instructions. The first takes away the nearest 32nd, and gives zero for
/// infinity.
TY_INLINE Floats powerOfTwo(Floats x) {
    constexpr int fractionBits = 5;
    constexpr float shifter = 0x1.8p18F; // Adding it leaves the number of 32nds in the lowest bits.
    const Floats rest{
        _mm512_reduce_ps(x.raw, fractionBits << 4 | _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
    const __m512 root =
        _mm512_permutex2var_ps(load(rootsOfTwo.data()).raw, hn::BitCast(integers, x + shifter).raw,
                               load(rootsOfTwo.data() + lanes).raw);
    return Floats{_mm512_scalef_ps(root, (x - rest).raw)} *
           polynomial(rest, 1.0F, 0.693157344F, 0.240228856F);
}

TY_INLINE Floats boundedPowerOfTwo(Floats x) { return powerOfTwo(x); }

#else

/// 2^x, for x from −127, which gives zero, to 128, which gives infinity.
TY_INLINE Floats boundedPowerOfTwo(Floats x) {
    // Adding this rounds to a whole number, and leaves that plus the exponent's bias in the lowest bits.
    constexpr float shifter = 0x1.8p23F + 127;
    const Floats shifted = x + shifter;
    return hn::BitCast(floats, hn::ShiftLeft<23>(hn::BitCast(integers, shifted))) *
           polynomial(x - (shifted - shifter), 1.0F, 0.693147004F, 0.240222424F, 0.0555073395F,
                      0.00967152044F, 0.00132647459F);
}

TY_INLINE Floats powerOfTwo(Floats x) { return boundedPowerOfTwo(clamped(x, -127, 128)); }

#endif

/// e^x over the whole range of floats. Range reduction avoids the precision that scaling a large x would
/// lose.
TY_INLINE Floats exponential(Floats x) {
    constexpr float shifter = 0x1.8p23F;
    constexpr float coarseLogOf2 = 0.693359375F; // Its multiples are exact.
    constexpr auto restOfLogOf2 = static_cast<float>(std::numbers::ln2 - coarseLogOf2);
    x = clamped(x, -105, 89);
    const Floats whole = x * log2OfE + shifter - shifter;
    const Floats half = whole * 0.5F + shifter - shifter;
    const Floats rest = x - whole * coarseLogOf2 - whole * restOfLogOf2;
    return boundedPowerOfTwo(rest * log2OfE) * boundedPowerOfTwo(half) * boundedPowerOfTwo(whole - half);
}

/// ln x = e ln 2 + 2 artanh((m − 1) / (m + 1)), where x = 2^e m and m is between √½ and √2.
TY_INLINE Floats logarithm(Floats x) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    constexpr int bitsOfRootOfHalf = 0x3F3504F3;
    const auto isDenormal = x < splat(std::numeric_limits<float>::min());
    const auto bits = hn::BitCast(integers, hn::IfThenElse(isDenormal, x * 0x1p23F, x));
    const auto power = hn::ShiftRight<23>(bits - hn::Set(integers, bitsOfRootOfHalf));
    const Floats mantissa = hn::BitCast(floats, bits - hn::ShiftLeft<23>(power));
    const Floats exponent = hn::ConvertTo(floats, power) - hn::IfThenElseZero(isDenormal, splat(23));
    const Floats ratio = (mantissa - 1) / (mantissa + 1);
    const Floats value = exponent * std::numbers::ln2_v<float> +
                         ratio * polynomial(ratio * ratio, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
    // The root is NaN for a negative number, and infinite for an infinite one.
    const Floats special = hn::IfThenElse(x == Floats{}, splat(-infinity), hn::Sqrt(x));
    return hn::IfThenElse(hn::And(x > Floats{}, x < splat(infinity)), value, special);
}

template <bool IsCosine>
[[gnu::noinline]] Floats sinusoidOfEachLane(Floats x) {
    float values[lanes];
    store(values, x);
    for (float& value : values)
        value = IsCosine ? std::cos(value) : std::sin(value);
    return load(values);
}

/// Either function is ± the sine of the distance to its nearest zero.
template <bool IsCosine>
TY_INLINE Floats sinusoid(Floats x) {
    // For larger angles, a float could not tell which zero is nearest.
    const Floats angle = hn::Abs(x);
    if (!hn::AllFalse(floats, angle > splat(0x1p17F)))
        return sinusoidOfEachLane<IsCosine>(x);
    constexpr float shifter = 0x1.8p23F;
    constexpr float phase = IsCosine ? 0.5F : 0;
    const Floats shifted = angle * std::numbers::inv_pi_v<float> + phase + shifter;
    const Floats zero = shifted - shifter - phase;
    // π is subtracted in three parts, which keeps the digits of a small distance.
    Floats rest = angle;
    TY_UNROLL
    for (const float partOfPi : {3.14159274F, -8.74227766e-08F, -3.43024902e-15F})
        rest = hn::NegMulAdd(zero, splat(partOfPi), rest);
    const Floats square = rest * rest;
    const Floats series = polynomial(square, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880,
                                     -1.0F / 39916800, 1.0F / 6227020800.0F);
    // The lowest bit of `shifted` tells the zeros at which the function falls.
    const Floats sign = hn::BitCast(floats, hn::ShiftLeft<31>(hn::BitCast(integers, shifted)));
    const Floats value = clamped(rest * square * series + rest, -1, 1) ^ sign;
    return IsCosine ? value : value ^ (x ^ angle);
}

/// value × sigmoid(slope × gate)
TY_INLINE Floats timesSigmoid(Floats value, Floats gate, float slope) {
    return value / (powerOfTwo(gate * (-log2OfE * slope)) + 1);
}

TY_INLINE Floats hyperbolicTangent(Floats x) {
    // Near zero the sigmoid form suffers from cancellation, so a polynomial is used there.
    const Floats square = x * x;
    const Floats near =
        x * polynomial(square, 1.0F, -0.333329469F, 0.133207232F, -0.0526717044F, 0.0164373647F);
    return hn::IfThenElse(square < splat(0.3F), near, timesSigmoid(splat(2), x, 2) - 1);
}

TY_INLINE Floats gelu(Floats x) {
    // The polynomial approximates log2 of the normal distribution's tail probability beyond |x|, which is
    // smooth. The tail is negligible from 7 on.
    const Floats distance = atMost(splat(7), hn::Abs(x));
    const Floats tail =
        boundedPowerOfTwo(polynomial(distance, -1.0F, -1.15111315F, -0.459121406F, -0.0527980328F,
                                     0.00753699243F, -0.000517229259F, -2.48645993e-05F, 5.18912429e-06F));
    return atLeast(Floats{}, x) - distance * tail;
}

TY_INLINE Floats geluByTanh(Floats x) {
    constexpr auto slope = static_cast<float>(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    return timesSigmoid(x, x * (x * x * 0.044715F + 1), slope);
}

} // namespace ty::kernels::HWY_NAMESPACE
