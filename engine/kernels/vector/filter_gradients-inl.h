namespace ty::kernels::HWY_NAMESPACE {

void addTapSums(const PictureWindow& window, Size filters, const Size* offsets, const float* padded,
                const float* gradOutput, float* toTaps, float* toBias) {
    for (Size filter = 0; filter < filters; filter += lanes) {
        Floats sums[tapsAtOnce]{};
        Floats total{};
        const float* pixel = gradOutput + filter;
        for (Size row = 0; row < window.down.output; ++row) {
            const float* corner = padded + row * window.down.stride * window.across.reach();
            for (Size column = 0; column < window.across.output; ++column) {
                const Floats gradOutputs = load(pixel);
                total += gradOutputs;
                TY_UNROLL
                for (Size tap = 0; tap < tapsAtOnce; ++tap)
                    sums[tap] = hn::MulAdd(gradOutputs, splat(corner[offsets[tap]]), sums[tap]);
                corner += window.across.stride;
                pixel += filters;
            }
        }
        TY_UNROLL
        for (Size tap = 0; tap < tapsAtOnce; ++tap)
            store(toTaps + tap * filters + filter, load(toTaps + tap * filters + filter) + sums[tap]);
        if (toBias)
            store(toBias + filter, load(toBias + filter) + total);
    }
}

} // namespace ty::kernels::HWY_NAMESPACE
