// Weights of 16 bits, which become floats as they are read.

namespace ty::kernels::HWY_NAMESPACE {

TY_INLINE Floats widenedAt(const std::uint16_t* from, HalfFormat format) {
    if (format == HalfFormat::F16)
        return scalesAt(reinterpret_cast<const std::byte*>(from), true);
    const hn::Rebind<std::uint16_t, hn::ScalableTag<float>> raw;
    return hn::BitCast(
        floats, hn::ShiftLeft<16>(hn::PromoteTo(hn::ScalableTag<std::uint32_t>(), hn::LoadU(raw, from))));
}

TY_INLINE void prefetchRowAfter(const std::uint16_t* row) {
    constexpr Size ahead = 16 * stripWidth;
    __builtin_prefetch(row + ahead);
    __builtin_prefetch(row + ahead + stripWidth / 2);
}

void widenStrip(HalfStrip right, Size depth, Size columns, float* packed) {
    for (Size first = 0; first < columns; first += panelVectors * lanes) {
        const Rows<float> panel{packed + first * depth,
                                roundedUp(lesser(columns - first, panelVectors * lanes), widestVector)};
        for (Size row = 0; row < depth; ++row) {
            prefetchRowAfter(right.values + row * stripWidth);
            for (Size at = 0; at < panel.stride; at += lanes)
                store(panel.at(row, at),
                      widenedAt(right.values + row * stripWidth + first + at, right.format));
        }
    }
}

void multiplyHalves(const StripGemm& product, HalfStrip right) {
    constexpr Size vectors = stripWidth / lanes;
    asConstant<2>(right.format == HalfFormat::F16 ? 1 : 2, [&](auto which) {
        for (Size row = 0; row < product.rows; ++row) {
            Floats sums[vectors] = {};
            for (Size at = 0; at < product.depth; ++at) {
                const std::uint16_t* weights = right.values + at * stripWidth;
                prefetchRowAfter(weights);
                TY_UNROLL
                for (Size x = 0; x < vectors; ++x)
                    sums[x] = hn::MulAdd(
                        splat(*product.left.at(row, at)),
                        widenedAt(weights + x * lanes, which == 1 ? HalfFormat::F16 : HalfFormat::Bf16),
                        sums[x]);
            }
            TY_UNROLL
            for (Size x = 0; x < vectors; ++x)
                finishColumns(product, row, x * lanes, sums[x]);
        }
    });
    applyPostOps(product.epilogue, product.result, product.rows, product.columns);
}

} // namespace ty::kernels::HWY_NAMESPACE
