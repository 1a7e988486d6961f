/// Winograd's other transforms: of filters, of gradients, and along one axis. They take a small part of the
/// time, so they are applied as matrices.
namespace ty::kernels::HWY_NAMESPACE {
namespace {

template <Size Points>
constexpr toom_cook::Matrix inputMap = toom_cook::inputs(Points);
template <Size Points>
constexpr toom_cook::Matrix outputMap = toom_cook::outputs(Points, stretchLength);
template <Size Side>
constexpr toom_cook::Matrix filterMap = toom_cook::filters(Side + 2, 3);
template <Size Side>
constexpr toom_cook::Matrix filterGradientMap = toom_cook::transposed(filterMap<Side>);
template <Size Side>
constexpr toom_cook::Matrix outputGradientMap = toom_cook::powers(Side + 2, Side);

/// Calls `put(row, value)` for each row of Map · values. Its zeros and ones cost no product.
template <const toom_cook::Matrix& Map, Size To, Size From, class Put>
TY_INLINE void mapAlong(const Floats (&values)[From], const Put& put) {
    TY_UNROLL
    for (Size row = 0; row < To; ++row) {
        Floats sum = splat(-0.0F);
        TY_UNROLL
        for (Size at = 0; at < From; ++at) {
            if (Map[row][at] != 0)
                sum += Map[row][at] * values[at];
        }
        put(row, sum);
    }
}

/// The same along both axes of a square, whose places are in row-major order.
template <const toom_cook::Matrix& Map, Size To, Size From, class Get, class Put>
TY_INLINE void mapSquare(const Get& get, const Put& put) {
    Floats halfway[To][From];
    TY_UNROLL
    for (Size x = 0; x < From; ++x) {
        Floats column[From];
        TY_UNROLL
        for (Size y = 0; y < From; ++y)
            column[y] = get(y * From + x);
        mapAlong<Map, To>(column, [&](Size y, Floats value) { halfway[y][x] = value; });
    }
    TY_UNROLL
    for (Size y = 0; y < To; ++y)
        mapAlong<Map, To>(halfway[y], [&](Size x, Floats value) { put(y * To + x, value); });
}

template <class Use>
TY_INLINE void withSide(Size side, const Use& use) {
    asConstant<2>(side / 2, [&](auto half) { use(std::integral_constant<Size, 2 * half>()); });
}

template <class Use>
TY_INLINE void withPoints(Size points, const Use& use) {
    asConstant<3>(points - 5, [&](auto extra) { use(std::integral_constant<Size, 5 + extra>()); });
}

} // namespace

void packFilters(Size side, Rows<const float> taps, Size width, Size depth, Size row, float* packed) {
    const Size padded = roundedUp(width, widestVector);
    withSide(side, [=](auto known) {
        for (Size at = 0; at < padded; at += lanes) {
            const Size panel = at - at % (panelVectors * lanes);
            float* to =
                packed + panel * depth + row * lesser(padded - panel, panelVectors * lanes) + at - panel;
            const Size left = at < width ? width - at : 0;
            mapSquare<filterMap<known>, known + 2, 3>(
                [=](Size tap) { return load(taps.at(tap, at), left); },
                [=](Size point, Floats value) { store(to + point * depth * padded, value); });
        }
    });
}

void transformGradient(const WinogradTile& tile, const float* const* pixels) {
    withSide(tile.side, [pixels, channels = tile.channels, points = tile.points](auto side) {
        forEachVectorOf(channels, [&](Size at, Size left) TY_INLINE_LAMBDA {
            float* to = points.at(0, at);
            mapSquare<outputGradientMap<side>, side + 2, side>(
                [=](Size pixel) { return load(pixels[pixel] + at, left); },
                [&](Size, Floats value) TY_INLINE_LAMBDA {
                    store(to, value);
                    pin(to += points.stride);
                });
        });
    });
}

void transformFilterGradient(const WinogradTile& tile, Rows<float> taps) {
    withSide(tile.side, [taps, channels = tile.channels, points = tile.points](auto side) {
        for (Size at = 0; at < channels; at += lanes)
            mapSquare<filterGradientMap<side>, 3, side + 2>(
                [=](Size point) { return load(points.at(point, at), channels - at); },
                [=](Size tap, Floats value) { store(taps.at(tap, at), value); });
    });
}

void transformStretchInput(const WinogradStretch& stretch, const float* const* pixels) {
    withPoints(stretch.pointCount,
               [pixels, channels = stretch.channels, points = stretch.points](auto count) {
                   for (Size at = 0; at < roundedUp(channels, widestVector); at += lanes) {
                       Floats window[count()];
                       TY_UNROLL
                       for (Size pixel = 0; pixel < count(); ++pixel)
                           window[pixel] = load(pixels[pixel] + at, at < channels ? channels - at : 0);
                       mapAlong<inputMap<count>, count>(
                           window, [=](Size point, Floats value) { store(points.at(point, at), value); });
                   }
               });
}

void transformStretchOutput(const WinogradStretch& stretch, Size length, Rows<float> result,
                            const Epilogue& epilogue) {
    withPoints(stretch.pointCount, [=, channels = stretch.channels, points = stretch.points](auto count) {
        for (Size at = 0; at < channels; at += lanes) {
            const Size left = channels - at;
            const Floats bias = epilogue.bias ? load(epilogue.bias + at, left) : Floats{};
            Floats sums[count()];
            TY_UNROLL
            for (Size point = 0; point < count(); ++point)
                sums[point] = load(points.at(point, at));
            mapAlong<outputMap<count>, stretchLength>(sums, [&](Size pixel, Floats value) {
                if (pixel >= length)
                    return;
                if (epilogue.residual.data)
                    value += load(epilogue.residual.at(pixel, at), left);
                store(result.at(pixel, at), clamped(value + bias, epilogue.low, epilogue.high), left);
            });
        }
    });
    applyPostOps(epilogue, result, length, stretch.channels);
}

} // namespace ty::kernels::HWY_NAMESPACE
