// One query against the rows of a cache, which are read where they are.

namespace ty::kernels::HWY_NAMESPACE {

void dotRows(const float* query, const float* rows, Size count, Size width, float* products) {
    for (Size row = 0; row < count; ++row, rows += width) {
        Floats sums{};
        for (Size at = 0; at < width; at += lanes)
            sums = hn::MulAdd(load(query + at, width - at), load(rows + at, width - at), sums);
        products[row] = hn::ReduceSum(floats, sums);
    }
}

void weighRows(const float* weights, const float* rows, Size count, Size width, float* result) {
    constexpr Size vectors = 4;
    const FlushedDenormals flushed;
    for (Size first = 0; first < width; first += vectors * lanes) {
        asConstant<vectors>(lesser(partsOf(width - first, lanes), vectors), [&](auto used) {
            Floats sums[used] = {};
            for (Size row = 0; row < count; ++row) {
                TY_UNROLL
                for (Size x = 0; x < used; ++x) {
                    const Size at = first + x * lanes;
                    sums[x] =
                        hn::MulAdd(splat(weights[row]), load(rows + row * width + at, width - at), sums[x]);
                }
            }
            TY_UNROLL
            for (Size x = 0; x < used; ++x)
                store(result + first + x * lanes, sums[x], width - first - x * lanes);
        });
    }
}

} // namespace ty::kernels::HWY_NAMESPACE
