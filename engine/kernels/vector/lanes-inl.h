namespace ty::kernels::HWY_NAMESPACE {

/// The width of a Gemm tile, in vectors. tileHeight × panelVectors accumulators fit in the registers.
inline constexpr Size panelVectors = lanes == 16 ? 4 : 2;

inline constexpr hn::RebindToSigned<hn::ScalableTag<float>> integers;

TY_INLINE Size lesser(Size a, Size b) { return a < b ? a : b; }
TY_INLINE Floats splat(float value) { return hn::Set(floats, value); }

// Highway has operators only between vectors. The compiler joins a product and a sum into a multiply-add.
TY_INLINE Floats operator+(Floats a, float b) { return a + splat(b); }
TY_INLINE Floats operator-(Floats a, float b) { return a - splat(b); }
TY_INLINE Floats operator*(Floats a, float b) { return a * splat(b); }
TY_INLINE Floats operator*(float a, Floats b) { return splat(a) * b; }
TY_INLINE Floats operator/(Floats a, float b) { return a / splat(b); }
TY_INLINE Floats operator/(float a, Floats b) { return splat(a) / b; }

TY_INLINE Floats load(const float* from) { return hn::LoadU(floats, from); }
TY_INLINE void store(float* to, Floats values) { hn::StoreU(values, floats, to); }

// On both targets these are one masked instruction, which touches no memory beyond the first `count` floats.
TY_INLINE Floats loadFew(const float* from, Size count) {
    return hn::MaskedLoad(hn::FirstN(floats, count), floats, from);
}
TY_INLINE void storeFew(float* to, Floats values, Size count) {
    hn::BlendedStore(values, hn::FirstN(floats, count), floats, to);
}

/// These touch at most `left` floats, which must not be negative. The other lanes read as zero.
TY_INLINE Floats load(const float* from, Size left) {
    if (left >= lanes) [[likely]]
        return load(from);
    return loadFew(from, left);
}
TY_INLINE void store(float* to, Floats values, Size left) {
    if (left >= lanes) [[likely]]
        store(to, values);
    else
        storeFew(to, values, left);
}

/// Calls `visit(at, left)` for each vector of a row. The whole ones get code of their own, without masks.
template <class Visit>
TY_INLINE void forEachVectorOf(Size length, const Visit& visit) {
    Size at = 0;
    for (; at + lanes <= length; at += lanes)
        visit(at, lanes);
    if (at < length)
        visit(at, (length - at) & (lanes - 1));
}

/// `values`, with `filler` from lane `left` on.
TY_INLINE Floats keepFirst(Floats values, Size left, float filler) {
    return left >= lanes ? values : hn::IfThenElse(hn::FirstN(floats, left), values, splat(filler));
}

/// On x86 the maximum and the minimum give their second operand if either is NaN, so a NaN in `x` is passed
/// on.
TY_INLINE Floats atLeast(Floats bound, Floats x) { return hn::Max(bound, x); }
TY_INLINE Floats atMost(Floats bound, Floats x) { return hn::Min(bound, x); }

/// These keep a NaN that is in `total` already. A new one sets all bits, which is a NaN too.
TY_INLINE Floats largerOrNan(Floats total, Floats x) {
    return atLeast(x, total) | hn::VecFromMask(floats, hn::IsNaN(x));
}
TY_INLINE Floats smallerOrNan(Floats total, Floats x) {
    return atMost(x, total) | hn::VecFromMask(floats, hn::IsNaN(x));
}

TY_INLINE Floats clamped(Floats x, float low, float high) {
    return atMost(splat(high), atLeast(splat(low), x));
}

/// Makes the compiler hold a value in a register at this point, and forget how it came about. Else it
/// computes many later values ahead, and then has to keep them in memory.
template <class T>
TY_INLINE void pin(T& value) {
    asm("" : "+r"(value));
}
TY_INLINE void pin(Floats& values) { asm("" : "+v"(values.raw)); }

/// Calls `visit(vector, y, x)` for each of some vectors that stay in registers.
template <Size Height, Size Width, class Visit>
TY_INLINE void forEachOf(Floats (&vectors)[Height][Width], const Visit& visit) {
    TY_UNROLL
    for (Size y = 0; y < Height; ++y) {
        TY_UNROLL
        for (Size x = 0; x < Width; ++x)
            visit(vectors[y][x], y, x);
    }
}

/// Calls `use` with `value`, which must be from 1 to Most, as a compile-time constant.
template <Size Most, class Use>
TY_INLINE void asConstant(Size value, const Use& use) {
    if constexpr (Most > 1) {
        if (value < Most)
            return asConstant<Most - 1>(value, use);
    }
    use(std::integral_constant<Size, Most>());
}

/// Treats denormals (below about 1e-38) as zero for its lifetime, because Intel's cores take about a hundred
/// times longer to multiply them.
class FlushedDenormals {
public:
    FlushedDenormals() { _mm_setcsr(before_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
    FlushedDenormals(const FlushedDenormals&) = delete;
    FlushedDenormals& operator=(const FlushedDenormals&) = delete;
    ~FlushedDenormals() { _mm_setcsr(before_); }

private:
    unsigned before_ = _mm_getcsr();
};

} // namespace ty::kernels::HWY_NAMESPACE
