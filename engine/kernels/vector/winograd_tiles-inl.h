// The points come in the order 0, near, −near, far, −far, infinity.
namespace ty::kernels::HWY_NAMESPACE {
namespace {

using toom_cook::farPoint;
using toom_cook::nearPoint;
constexpr float nearSquare = nearPoint * nearPoint;
constexpr float farSquare = farPoint * farPoint;

/// The input transform along one axis, in place, on values that are `Step` apart.
template <Size Side, Size Step>
TY_INLINE void toPoints(Floats* values) {
    const auto at = [values](Size index) -> Floats& { return values[index * Step]; };
    if constexpr (Side == 2) {
        const Floats second = at(1);
        const Floats third = at(2);
        at(0) = third - at(0);
        at(1) = third + second;
        at(2) = third - second;
        at(3) -= second;
    } else {
        const Floats nearEven = at(4) - farSquare * at(2);
        const Floats nearOdd = at(3) - farSquare * at(1);
        const Floats farEven = at(4) - nearSquare * at(2);
        const Floats farOdd = at(3) - nearSquare * at(1);
        at(0) = nearEven - nearSquare * (at(2) - farSquare * at(0));
        at(5) = at(5) - farSquare * at(3) - nearSquare * nearOdd;
        at(1) = nearEven + nearPoint * nearOdd;
        at(2) = nearEven - nearPoint * nearOdd;
        at(3) = farEven + farPoint * farOdd;
        at(4) = farEven - farPoint * farOdd;
    }
}

/// The output transform along one axis, in place. The results are the first `Side` values.
template <Size Side, Size Step>
TY_INLINE void fromPoints(Floats* values) {
    const auto at = [values](Size index) -> Floats& { return values[index * Step]; };
    const Floats nearSum = at(1) + at(2);
    const Floats nearDifference = at(1) - at(2);
    if constexpr (Side == 2) {
        at(0) += nearSum;
        at(1) = nearDifference + at(3);
    } else {
        const Floats farSum = at(3) + at(4);
        const Floats farDifference = at(3) - at(4);
        at(0) += nearSum + farSum;
        at(1) = nearPoint * nearDifference + farPoint * farDifference;
        at(2) = nearSquare * nearSum + farSquare * farSum;
        at(3) = at(5) + nearSquare * nearPoint * nearDifference + farSquare * farPoint * farDifference;
    }
}

template <Size Side>
void transformInputWith(const WinogradTile tile, const float* const* pixels) {
    constexpr Size span = Side + 2;
    forEachVectorOf(tile.channels, [&](Size channel, Size left) TY_INLINE_LAMBDA {
        Floats values[span * span];
        TY_UNROLL
        for (Size y = 0; y < span; ++y) {
            TY_UNROLL
            for (Size x = 0; x < span; ++x)
                values[y * span + x] = load(pixels[y * span + x] + channel, left);
            toPoints<Side, 1>(values + y * span);
        }
        float* column = tile.points.at(0, channel);
        TY_UNROLL
        for (Size x = 0; x < span; ++x, column += tile.points.stride) {
            toPoints<Side, span>(values + x);
            float* to = column;
            TY_UNROLL
            for (Size y = 0; y < span; ++y, to += span * tile.points.stride) {
                pin(to);
                store(to, values[y * span + x]);
            }
        }
    });
}

template <Size Side>
void transformOutputWith(const WinogradTile tile, Size height, Size width, Size pictureWidth,
                         Rows<float> result, const Epilogue epilogue) {
    constexpr Size span = Side + 2;
    forEachVectorOf(tile.channels, [&](Size channel, Size left) TY_INLINE_LAMBDA {
        const Floats bias = epilogue.bias ? load(epilogue.bias + channel, left) : Floats{};
        Floats values[span * span];
        const float* column = tile.points.at(0, channel);
        TY_UNROLL
        for (Size x = 0; x < span; ++x, column += tile.points.stride) {
            const float* from = column;
            TY_UNROLL
            for (Size y = 0; y < span; ++y, from += span * tile.points.stride) {
                pin(from);
                values[y * span + x] = load(from);
            }
            fromPoints<Side, span>(values + x);
        }
        TY_UNROLL
        for (Size y = 0; y < Side; ++y) {
            fromPoints<Side, 1>(values + y * span);
            Size pixel = y * pictureWidth;
            pin(pixel);
            TY_UNROLL
            for (Size x = 0; x < Side; ++x) {
                if (y >= height || x >= width) [[unlikely]]
                    continue;
                Floats sum = values[y * span + x] + bias;
                if (epilogue.residual.data)
                    sum += load(epilogue.residual.at(pixel + x, channel), left);
                store(result.at(pixel + x, channel), clamped(sum, epilogue.low, epilogue.high), left);
            }
        }
    });
}

} // namespace

void transformInput(const WinogradTile& tile, const float* const* pixels) {
    (tile.side == 2 ? transformInputWith<2> : transformInputWith<4>)(tile, pixels);
}

void transformOutput(const WinogradTile& tile, Size height, Size width, Size pictureWidth, Rows<float> result,
                     const Epilogue& epilogue) {
    (tile.side == 2 ? transformOutputWith<2> : transformOutputWith<4>)(tile, height, width, pictureWidth,
                                                                       result, epilogue);
    for (Size y = 0; y < height && !epilogue.postOps.empty(); ++y)
        applyPostOps(epilogue.from(y * pictureWidth, 0), result.from(y * pictureWidth), width, tile.channels);
}

} // namespace ty::kernels::HWY_NAMESPACE
