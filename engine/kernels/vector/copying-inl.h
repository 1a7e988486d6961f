namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// Transposes a square of vectors by swapping the off-diagonal quarters of ever smaller blocks.
template <int Bit = lanes / 2>
TY_INLINE void transpose(Floats (&square)[lanes]) {
    const auto numbers = hn::Iota(integers, 0);
    const auto isUpper = hn::RebindMask(floats, hn::TestBit(numbers, hn::Set(integers, Bit)));
    const auto partners = hn::IndicesFromVec(floats, numbers ^ hn::Set(integers, Bit));
    TY_UNROLL
    for (Size row = 0; row < lanes; ++row) {
        if ((row & Bit) == 0) {
            const Floats traded =
                hn::TableLookupLanes(hn::IfThenElse(isUpper, square[row], square[row + Bit]), partners);
            square[row] = hn::IfThenElse(isUpper, traded, square[row]);
            square[row + Bit] = hn::IfThenElse(isUpper, square[row + Bit], traded);
        }
    }
    if constexpr (Bit > 1)
        transpose<Bit / 2>(square);
}

void copyTransposed(Rows<const float> from, Rows<float> to, Size rows, Size columns) {
    for (Size column = 0; column < columns; column += lanes) {
        for (Size row = 0; row < rows; row += lanes) {
            Floats square[lanes];
            TY_UNROLL
            for (Size at = 0; at < lanes; ++at)
                square[at] = column + at < columns ? load(from.at(column + at, row), rows - row) : Floats{};
            transpose(square);
            TY_UNROLL
            for (Size at = 0; at < lanes; ++at) {
                if (row + at < rows)
                    store(to.at(row + at, column), square[at], columns - column);
            }
        }
    }
}

/// From three planes to pixels, as a first layer reads a picture.
void interleaveThree(Rows<const float> planes, float* to, Size pixels) {
    for (Size at = 0; at < pixels; at += lanes) {
        const Size first = lesser(at, pixels - lanes);
        hn::StoreInterleaved3(load(planes.at(0, first)), load(planes.at(1, first)), load(planes.at(2, first)),
                              floats, to + 3 * first);
    }
}

} // namespace

void copy(Strided from, Rows<float> to, Size rows, Size columns) {
    if (from.columnStride == 1) {
        for (Size row = 0; row < rows; ++row) {
            const float* source = from.data + row * from.rowStride;
            for (Size at = 0; at < columns; at += lanes)
                store(to.at(row, at), load(source + at, columns - at), columns - at);
        }
    } else if (from.columnStride == 0) {
        for (Size row = 0; row < rows; ++row) {
            for (Size at = 0; at < columns; at += lanes)
                store(to.at(row, at), splat(from.data[row * from.rowStride]), columns - at);
        }
    } else if (from.rowStride == 1 && columns > 4) {
        copyTransposed({from.data, from.columnStride}, to, rows, columns);
    } else if (from.rowStride == 1 && columns == 3 && to.stride == 3 && rows >= lanes) {
        interleaveThree({from.data, from.columnStride}, to.data, rows);
    } else {
        for (Size column = 0; column < columns; ++column) {
            for (Size row = 0; row < rows; ++row)
                *to.at(row, column) = from.data[row * from.rowStride + column * from.columnStride];
        }
    }
}

void packStrip(Strided right, Size depth, Size columns, float* packed) {
    for (Size first = 0; first < columns; first += panelVectors * lanes) {
        const Size count = lesser(columns - first, panelVectors * lanes);
        const Rows<float> panel{packed + first * depth, roundedUp(count, widestVector)};
        for (Size row = 0; row < depth && count < panel.stride; ++row) {
            for (Size at = panel.stride - widestVector; at < panel.stride; at += lanes)
                store(panel.at(row, at), Floats{});
        }
        copy({right.data + first * right.columnStride, right.rowStride, right.columnStride}, panel, depth,
             count);
    }
}

} // namespace ty::kernels::HWY_NAMESPACE
