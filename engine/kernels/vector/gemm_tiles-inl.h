namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// A cursor that prefetches the next weights, so that their memory latency overlaps the current sums.
struct PrefetchCursor {
    const char* next;
    Size step;

    TY_INLINE void advance() {
        __builtin_prefetch(next, 0, 2);
        next += step;
    }
};

/// The sums for `Height` rows of a product's result from `row` on, and `Vectors` vectors from `column` on.
template <Size Height, Size Vectors>
struct Tile {
    const StripGemm& product;
    Size row;
    Size column;
    Floats sums[Height][Vectors];

    /// How many columns there are from this vector on, if that is less than a whole one.
    TY_INLINE Size leftFrom(Size x) const {
        return x + 1 < Vectors ? lanes : product.columns - column - x * lanes;
    }

    TY_INLINE Floats biasOf(Size x) const {
        const float* bias = product.epilogue.bias;
        return bias ? load(bias + column + x * lanes, leftFrom(x)) : Floats{};
    }

    /// Calls `visit(sum, place, left)` for each sum, with its place in a matrix of the result's size.
    template <class T, class Visit>
    TY_INLINE void forEachIn(Rows<T> matrix, const Visit& visit) {
        const Size last = leftFrom(Vectors - 1);
        T* start = matrix.at(row, column);
        forEachOf(sums, [&](Floats& sum, Size, Size x) TY_INLINE_LAMBDA {
            visit(sum, start + x * lanes, x + 1 < Vectors ? lanes : last);
            if (x + 1 == Vectors)
                pin(start += matrix.stride);
        });
    }

    TY_INLINE void prefetchResult() {
        const auto prefetch = [](Floats&, const float* place, Size)
                                  TY_INLINE_LAMBDA { __builtin_prefetch(place); };
        forEachIn(product.result, prefetch);
        if (product.epilogue.residual.data)
            forEachIn(product.epilogue.residual, prefetch);
    }

    /// Adds one row of the right side, times a factor for each row of the tile.
    template <class Factors>
    TY_INLINE void accumulate(const float* right, const Factors& factorOfRow) {
        Floats weights[Vectors];
        TY_UNROLL
        for (Size x = 0; x < Vectors; ++x)
            weights[x] = load(right + x * lanes);
        forEachOf(sums, [&](Floats& sum, Size y, Size x)
                            TY_INLINE_LAMBDA { sum = hn::MulAdd(splat(factorOfRow(y)), weights[x], sum); });
    }

    /// Applies what the epilogue has between the bias and the post-ops, and writes the result.
    TY_INLINE void finish() {
        const auto add = [](Floats& sum, const float* other, Size left)
                             TY_INLINE_LAMBDA { sum += load(other, left); };
        if (product.accumulates)
            forEachIn(product.result, add);
        if (product.epilogue.residual.data)
            forEachIn(product.epilogue.residual, add);
        const float low = product.epilogue.low;
        const float high = product.epilogue.high;
        forEachIn(product.result, [=](Floats sum, float* to, Size left)
                                      TY_INLINE_LAMBDA { store(to, clamped(sum, low, high), left); });
    }
};

/// Calls `multiply(height, vectors, row, column, cursor)` for each tile, and applies the post-ops. A tile
/// advances the cursor once for each term.
template <Size MostRows, Size MostVectors, class Multiply>
TY_INLINE void forEachTile(const StripGemm& product, const Multiply& multiply) {
    const FlushedDenormals flushed;
    constexpr Size panelWidth = MostVectors * lanes;
    constexpr Size cacheLine = 64;
    const Size tiles = partsOf(product.rows, MostRows);
    PrefetchCursor cursor{reinterpret_cast<const char*>(product.right), 0};
    if (product.prefetchCount > 0) {
        const Size depth = product.depth * product.pieces;
        const Size allSteps = tiles * partsOf(product.columns, panelWidth) * depth;
        cursor = {
            reinterpret_cast<const char*>(product.right + depth * roundedUp(product.columns, widestVector)),
            lesser(partsOf(product.prefetchCount * Size{sizeof(float)}, allSteps), cacheLine)};
    }
    // The tiles get nearly equal heights, because a tile of few rows leaves the multiply-add units idle.
    const Size lowHeight = product.rows / tiles;
    const Size highTiles = product.rows % tiles;
    for (Size tile = 0, row = 0; tile < tiles; ++tile) {
        const Size rows = tile < highTiles ? lowHeight + 1 : lowHeight;
        for (Size column = 0; column < product.columns; column += panelWidth) {
            asConstant<MostRows>(rows, [&](auto height) {
                asConstant<MostVectors>(partsOf(product.columns - column, lanes), [&](auto vectors) {
                    multiply(height, vectors, row, column, cursor);
                });
            });
        }
        if (!product.epilogue.postOps.empty())
            applyPostOps(product.epilogue.from(row, 0), product.result.from(row), rows, product.columns);
        row += rows;
    }
}

enum class LeftForm : std::uint8_t { Plain, Listed, Transposed };

template <Size Height, Size Vectors, LeftForm Form>
[[gnu::noinline]] void multiplyTile(const StripGemm& product, Size row, Size column, PrefetchCursor& cursor) {
    Tile<Height, Vectors> tile{product, row, column};
    forEachOf(tile.sums, [&](Floats& sum, Size y, Size x)
                             TY_INLINE_LAMBDA { sum = y == 0 ? tile.biasOf(x) : tile.sums[0][x]; });
    tile.prefetchResult();

    const float* right =
        product.right + column * (Form == LeftForm::Transposed ? 1 : product.depth * product.pieces);
    PrefetchCursor ahead = cursor;
    const Size stride = product.left.stride;
    const auto accumulate = [&](const auto& factorOfRow) TY_INLINE_LAMBDA {
        tile.accumulate(right, factorOfRow);
        right += Form == LeftForm::Transposed ? stripWidth : roundedUp(Vectors * lanes, widestVector);
        ahead.advance();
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
            const float* below = left + tileHeight * stride;
#pragma GCC unroll 2
            for (const float* end = left + product.depth; left != end; ++left, ++below) {
                if constexpr (Height > tileHeight) {
                    pin(left);
                    pin(below);
                }
                accumulate([&](Size y) { return (y < tileHeight ? left : below)[y % tileHeight * stride]; });
            }
        }
    }
    cursor = ahead;
    tile.finish();
}

} // namespace

void multiply(const StripGemm& product) {
    // The sums of one vector of columns are too few to hide their latency, unless there are twice the rows.
    if (product.columns <= lanes && !product.listedPieces.data && !product.isTransposed)
        return forEachTile<2 * tileHeight, 1>(
            product, [&](auto height, auto vectors, Size row, Size column, PrefetchCursor& cursor) {
                multiplyTile<height, vectors, LeftForm::Plain>(product, row, column, cursor);
            });
    forEachTile<tileHeight, panelVectors>(
        product, [&](auto height, auto vectors, Size row, Size column, PrefetchCursor& cursor) {
            if (product.listedPieces.data)
                multiplyTile<height, vectors, LeftForm::Listed>(product, row, column, cursor);
            else if (product.isTransposed)
                multiplyTile<height, vectors, LeftForm::Transposed>(product, row, column, cursor);
            else
                multiplyTile<height, vectors, LeftForm::Plain>(product, row, column, cursor);
        });
}

} // namespace ty::kernels::HWY_NAMESPACE
