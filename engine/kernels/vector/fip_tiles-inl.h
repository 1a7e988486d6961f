/// The fast inner product; see FipWeights. Of every four terms, the first two are a pair.
namespace ty::kernels::HWY_NAMESPACE {
namespace {

constexpr Size fipGroup = 4;
constexpr Size fipTileHeight = lanes == 16 ? 12 : 4;

/// The nearest power of two, or zero for a number too small to be normal.
TY_INLINE Floats unitOf(Floats size) {
    constexpr int exponentBits = 0x7F800000;
    return (size * std::numbers::sqrt2_v<float>)&hn::BitCast(floats, hn::Set(integers, exponentBits));
}

TY_INLINE Floats inverseOfUnit(Floats unit) { return hn::IfThenZeroElse(unit == Floats{}, 1 / unit); }

/// Of one vector of columns, whose rows `termsOf` gives.
template <class Terms>
TY_INLINE Floats unitOfColumns(Size depth, const Terms& termsOf) {
    Floats sum{};
    for (Size row = 0; row < depth; ++row)
        sum += hn::Abs(termsOf(row));
    return unitOf(sum / static_cast<float>(depth));
}

template <Size Height, Size Vectors>
[[gnu::noinline]] void multiplyFipTile(const StripGemm& product, FipColumns columns, Size row, Size column,
                                       PrefetchCursor& cursor) {
    constexpr Size width = roundedUp(Vectors * lanes, widestVector);
    const Rows<const float> left{product.left.at(row), fip_row::stride};
    bool hasPairs = true;
    TY_UNROLL
    for (Size y = 0; y < Height; ++y)
        hasPairs &= !std::isnan(*left.at(y, fip_row::pairSum));

    Tile<Height, Vectors> tile{product, row, column};
    if (hasPairs) {
        forEachOf(tile.sums, [&](Floats& sum, Size y, Size x) TY_INLINE_LAMBDA {
            sum -= load(columns.pairSums + column + x * lanes) + *left.at(y, fip_row::pairSum);
        });
    }
    tile.prefetchResult();

    const float* right = product.right + column * product.depth;
    const float* terms = left.data;
    PrefetchCursor ahead = cursor;
    for (const float* end = terms + (hasPairs ? product.depth / fipGroup * fipGroup : 0); terms != end;
         terms += fipGroup, right += fipGroup * width) {
        Floats first[Vectors];
        Floats second[Vectors];
        TY_UNROLL
        for (Size x = 0; x < Vectors; ++x) {
            first[x] = load(right + x * lanes);
            second[x] = load(right + width + x * lanes);
        }
        forEachOf(tile.sums, [&](Floats& sum, Size y, Size x) TY_INLINE_LAMBDA {
            sum = hn::MulAdd(second[x] + terms[y * left.stride], first[x] + terms[y * left.stride + 1], sum);
            pin(sum);
        });
        TY_UNROLL
        for (Size term = 0; term < fipGroup; ++term) {
            if (term >= 2)
                tile.accumulate(right + term * width, [&](Size y) { return terms[y * left.stride + term]; });
            ahead.advance();
        }
    }
    cursor = ahead;
    for (; terms != left.at(0, product.depth); ++terms, right += width)
        tile.accumulate(right, [&](Size y) { return terms[y * left.stride]; });

    forEachOf(tile.sums, [&](Floats& sum, Size y, Size x) TY_INLINE_LAMBDA {
        sum = hn::MulAdd(sum * *left.at(y, fip_row::unit), load(columns.units + column + x * lanes),
                         tile.biasOf(x));
    });
    tile.finish();
}

} // namespace

void measureRows(Rows<const float> panel, Size depth, float* sizes) {
    const FlushedDenormals flushed;
    const Size vectors = panel.stride / lanes;
    Floats scales[fipPanelVectors]{};
    for (Size x = 0; x < vectors; ++x)
        scales[x] =
            inverseOfUnit(unitOfColumns(depth, [&](Size row) { return load(panel.at(row, x * lanes)); }));
    for (Size row = 0; row < depth; ++row) {
        Floats sum{};
        for (Size x = 0; x < vectors; ++x)
            sum += hn::Abs(load(panel.at(row, x * lanes))) * scales[x];
        sizes[row] = hn::ReduceSum(floats, sum);
    }
}

bool balancePanel(Rows<float> panel, Size depth, const float* rowScales, float* units, float* pairSums) {
    constexpr float negligible = 0x1p-10F;
    const FlushedDenormals flushed;
    const auto usedRows = static_cast<float>(depth - std::count(rowScales, rowScales + depth, 0.0F));
    bool isDense = true;
    for (Size column = 0; column < panel.stride; column += lanes) {
        const Rows<float> vector = panel.from(0, column);
        const auto termsOf = [&](Size row) { return load(vector.at(row)) * rowScales[row]; };
        const Floats unit = unitOfColumns(depth, termsOf);
        const Floats scale = inverseOfUnit(unit);
        Floats counted{};
        for (Size row = 0; row < depth; ++row) {
            const Floats weights = termsOf(row) * scale;
            store(vector.at(row), weights);
            counted += hn::IfThenElseZero(hn::Abs(weights) > splat(negligible), splat(1));
        }
        Floats pairSum{};
        for (Size row = 0; row + fipGroup <= depth; row += fipGroup)
            pairSum += load(vector.at(row)) * load(vector.at(row + 1));
        store(units + column, unit);
        store(pairSums + column, pairSum);
        isDense &= hn::AllTrue(floats, hn::Or(unit == Floats{}, counted >= splat(0.75F * usedRows)));
    }
    return isDense;
}

void packFipRows(Rows<const float> from, Size rows, Size depth, const float* rowUnits, float* packed) {
    const FlushedDenormals flushed;
    for (Size row = 0; row < rows; ++row, packed += fip_row::stride) {
        Floats sizes{};
        Floats squares{};
        Floats products{};
        for (Size at = 0; at < depth; at += lanes) {
            __builtin_prefetch(from.at(row + 2, at));
            const Floats terms = load(from.at(row, at), depth - at) * load(rowUnits + at);
            store(packed + at, terms);
            sizes += hn::Abs(terms);
            squares += terms * terms;
            products += keepFirst(terms, depth / fipGroup * fipGroup - at, 0) * hn::Reverse2(floats, terms);
        }
        const auto startsGroup =
            (hn::Iota(integers, 0) & hn::Set(integers, fipGroup - 1)) == hn::Zero(integers);
        const float pairSum =
            hn::ReduceSum(floats, hn::IfThenElseZero(hn::RebindMask(floats, startsGroup), products));
        // Outside this range a row is empty or not finite, or its squares may have lost its size.
        const float square = hn::ReduceSum(floats, squares) / static_cast<float>(depth);
        const bool isInRange = square > 0x1p-100F && square < 0x1p100F;
        const float unit = isInRange ? hn::GetLane(unitOf(splat(std::sqrt(square)))) : 1;
        const float scale = 1 / unit;
        // The product of two outliers would dwarf the row's terms, and take their digits.
        const bool hasPairs = isInRange && 2 * std::abs(pairSum) * scale <= hn::ReduceSum(floats, sizes);
        for (Size at = 0; at < depth; at += lanes)
            store(packed + at, load(packed + at) * scale);
        packed[fip_row::unit] = unit;
        packed[fip_row::pairSum] =
            hasPairs ? pairSum * scale * scale : std::numeric_limits<float>::quiet_NaN();
    }
}

void multiplyFip(const StripGemm& product, FipColumns columns) {
    forEachTile<fipTileHeight, fipPanelVectors>(
        product, [&](auto height, auto vectors, Size row, Size column, PrefetchCursor& cursor) {
            multiplyFipTile<height, vectors>(product, columns, row, column, cursor);
        });
}

} // namespace ty::kernels::HWY_NAMESPACE
