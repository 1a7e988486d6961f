namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// A cursor that prefetches the next weights, so that their memory latency overlaps the current sums.
struct PrefetchCursor {
    const char* next;
    Size step;
};

enum class LeftForm : std::uint8_t { Plain, Listed, Transposed };

/// Computes one tile of the result: `Height` rows from `row` on, and `Vectors` vectors from `column` on.
template <Size Height, Size Vectors, LeftForm Form>
[[gnu::noinline]] void multiplyTile(const StripGemm& product, Size row, Size column, PrefetchCursor& cursor) {
    const Rows<float> result = product.result.from(row, column);
    const Size columns = product.columns - column;
    const auto leftFrom = [columns](Size vector) {
        return vector + 1 < Vectors ? lanes : columns - vector * lanes;
    };
    const Epilogue& epilogue = product.epilogue;
    Floats sums[Height][Vectors];
    TY_UNROLL
    for (Size x = 0; x < Vectors; ++x) {
        const Floats bias = epilogue.bias ? load(epilogue.bias + column + x * lanes, leftFrom(x)) : Floats{};
        TY_UNROLL
        for (Size y = 0; y < Height; ++y)
            sums[y][x] = bias;
    }
    const Rows<const float> residual = epilogue.residual.from(row, column);
    TY_UNROLL
    for (Size y = 0; y < Height; ++y) {
        TY_UNROLL
        for (Size x = 0; x < Vectors * lanes; x += widestVector) {
            __builtin_prefetch(result.at(y, x), 1);
            if (residual.data)
                __builtin_prefetch(residual.at(y, x));
        }
    }

    const float* right =
        product.right + column * (Form == LeftForm::Transposed ? 1 : product.depth * product.pieces);
    const char* next = cursor.next;
    const auto step = cursor.step;
    const Size stride = product.left.stride;
    const auto accumulate = [&](const auto& factorOfRow) __attribute__((always_inline)) {
        Floats weights[Vectors];
        TY_UNROLL
        for (Size x = 0; x < Vectors; ++x)
            weights[x] = load(right + x * lanes);
        TY_UNROLL
        for (Size y = 0; y < Height; ++y) {
            const Floats factor = splat(factorOfRow(y));
            TY_UNROLL
            for (Size x = 0; x < Vectors; ++x)
                sums[y][x] = hn::MulAdd(factor, weights[x], sums[y][x]);
        }
        right += Form == LeftForm::Transposed ? stripWidth : roundedUp(Vectors * lanes, widestVector);
        __builtin_prefetch(next, 0, 2);
        next += step;
    };
    // Each form has a loop of its own with a single counter, since the registers are all in use.
    for (Size piece = 0; piece < product.pieces; ++piece) {
        if constexpr (Form == LeftForm::Listed) {
            const float* listed[Height];
            TY_UNROLL
            for (Size y = 0; y < Height; ++y)
                listed[y] = *product.listedPieces.at(piece, row + y);
#pragma GCC unroll 2
            for (Size at = product.listedOffset, end = at + product.depth; at != end; ++at)
                accumulate([&](Size y) { return listed[y][at]; });
        } else if constexpr (Form == LeftForm::Transposed) {
            const float* left = product.left.at(0, row);
#pragma GCC unroll 2
            for (const float* end = right + product.depth * stripWidth; right != end; left += stride)
                accumulate([&](Size y) { return left[y]; });
        } else {
            const float* left = product.left.at(row, piece * product.pieceStride);
#pragma GCC unroll 2
            for (const float* end = left + product.depth; left != end; ++left)
                accumulate([&](Size y) { return left[y * stride]; });
        }
    }
    cursor.next = next;

    const auto add = [&](Rows<const float> others) __attribute__((always_inline)) {
        TY_UNROLL
        for (Size y = 0; y < Height; ++y) {
            TY_UNROLL
            for (Size x = 0; x < Vectors; ++x)
                sums[y][x] += load(others.at(y, x * lanes), leftFrom(x));
        }
    };
    if (product.accumulates)
        add(result.readOnly());
    if (residual.data)
        add(residual);
    const float low = epilogue.low;
    const float high = epilogue.high;
    TY_UNROLL
    for (Size y = 0; y < Height; ++y) {
        TY_UNROLL
        for (Size x = 0; x < Vectors; ++x)
            store(result.at(y, x * lanes), clamped(sums[y][x], low, high), leftFrom(x));
    }
}

} // namespace

void multiply(const StripGemm& product) {
    const FlushedDenormals flushed;
    constexpr Size panelWidth = panelVectors * lanes;
    constexpr Size cacheLine = 64;
    const Size depth = product.depth * product.pieces;
    const Size tiles = partsOf(product.rows, tileHeight);
    PrefetchCursor cursor{reinterpret_cast<const char*>(product.right), 0};
    if (product.prefetchCount > 0) {
        const Size iterations = tiles * partsOf(product.columns, panelWidth) * depth;
        cursor = {
            reinterpret_cast<const char*>(product.right + depth * roundedUp(product.columns, widestVector)),
            lesser(partsOf(product.prefetchCount * Size{sizeof(float)}, iterations), cacheLine)};
    }
    // The tiles get nearly equal heights, because a tile of few rows leaves the multiply-add units idle.
    const Size lowHeight = product.rows / tiles;
    const Size highTiles = product.rows % tiles;
    for (Size tile = 0, row = 0; tile < tiles; ++tile) {
        const Size rows = tile < highTiles ? lowHeight + 1 : lowHeight;
        for (Size column = 0; column < product.columns; column += panelWidth) {
            asConstant<tileHeight>(rows, [&](auto height) {
                asConstant<panelVectors>(partsOf(product.columns - column, lanes), [&](auto vectors) {
                    if (product.listedPieces.data)
                        multiplyTile<height, vectors, LeftForm::Listed>(product, row, column, cursor);
                    else if (product.isTransposed)
                        multiplyTile<height, vectors, LeftForm::Transposed>(product, row, column, cursor);
                    else
                        multiplyTile<height, vectors, LeftForm::Plain>(product, row, column, cursor);
                });
            });
        }
        if (!product.epilogue.postOps.empty())
            applyPostOps(product.epilogue.from(row, 0), product.result.from(row), rows, product.columns);
        row += rows;
    }
}

} // namespace ty::kernels::HWY_NAMESPACE
