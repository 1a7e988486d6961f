namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// Calls `visit(offset)` for each pixel of a window that is inside the picture.
template <class Visit>
TY_INLINE void forEachPixelOf(const WindowRow& row, Size window, const Visit& visit) {
    const Size end = lesser((window + 1) * row.width, row.inputWidth);
    for (Size y = 0; y < row.height; ++y) {
        for (Size x = window * row.width; x < end; ++x)
            visit((y * row.inputWidth + x) * row.channels);
    }
}

} // namespace

void pickLargest(const WindowRow& given, const float* scales, float* picked) {
    const WindowRow row = given;
    for (Size window = 0; window < row.windows; ++window, picked += row.channels) {
        forEachVectorOf(row.channels, [&](Size at, Size left) TY_INLINE_LAMBDA {
            const Floats scale = load(scales + at, left);
            Floats best = load(row.input + window * row.width * row.channels + at, left);
            forEachPixelOf(row, window, [&](Size offset) TY_INLINE_LAMBDA {
                const Floats values = load(row.input + offset + at, left);
                best = hn::IfThenElse((values - best) * scale > Floats{}, values, best);
            });
            store(picked + at, best, left);
        });
    }
}

void reversePooledNorm(const WindowRow& given, const NormGradientTerms& terms, const float* picked,
                       const float* gradOutput, float* toInput) {
    const WindowRow row = given;
    for (Size window = 0; window * row.width < row.inputWidth; ++window) {
        forEachVectorOf(row.channels, [&](Size at, Size left) TY_INLINE_LAMBDA {
            const Floats mean = load(terms.means + at, left);
            const Floats slope = load(terms.slopes + at, left);
            const Floats shift = load(terms.shifts + at, left);
            Floats best{};
            Floats owed{};
            if (window < row.windows) {
                best = load(picked + window * row.channels + at, left);
                owed = load(gradOutput + window * row.channels + at, left) * load(terms.scales + at, left);
            }
            forEachPixelOf(row, window, [&](Size offset) TY_INLINE_LAMBDA {
                const Floats values = load(row.input + offset + at, left);
                store(toInput + offset + at,
                      (values - mean) * slope + shift + hn::IfThenElseZero(values == best, owed), left);
                owed = hn::IfThenZeroElse(values == best, owed);
            });
        });
    }
}

} // namespace ty::kernels::HWY_NAMESPACE
