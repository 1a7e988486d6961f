namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// Folds the taps of each pixel, a few vectors of channels at a time so that their latencies overlap. `fold`
/// gets the total so far, a tap's values and the tap, and `finish` gets the total and the pixel. Both then
/// get the first channel, and the number of channels left.
template <class Fold, class Finish>
TY_INLINE void foldTaps(const TapSources sources, Size channels, float start, const Fold& fold,
                        const Finish& finish) {
    constexpr Size mostVectors = 4;
    const auto foldVectors = [&](auto vectors, Size pixel, Size first,
                                 Size left) __attribute__((always_inline)) {
        Floats totals[mostVectors]{splat(start), splat(start), splat(start), splat(start)};
        for (Size tap = 0; tap < sources.taps; ++tap) {
            const float* values = *sources.list.at(tap, pixel);
            TY_UNROLL
            for (Size x = 0, at = first; x < vectors(); ++x, at += lanes)
                totals[x] = fold(totals[x], load(values + at, left), tap, at, left);
        }
        TY_UNROLL
        for (Size x = 0; x < vectors(); ++x)
            finish(totals[x], pixel, first + x * lanes, left);
    };
    for (Size pixel = 0; pixel < sources.pixels; ++pixel) {
        Size first = 0;
        for (; first + mostVectors * lanes <= channels; first += mostVectors * lanes)
            foldVectors(std::integral_constant<Size, mostVectors>(), pixel, first, lanes);
        for (; first < channels; first += lanes)
            foldVectors(std::integral_constant<Size, 1>(), pixel, first, channels - first);
    }
}

} // namespace

void weighTaps(const TapSources& sources, Size channels, const float* weights, Rows<float> result,
               const Epilogue& epilogue) {
    const FlushedDenormals flushed;
    foldTaps(
        sources, channels, 0,
        [=](Floats sum, Floats values, Size tap, Size at, Size left) {
            return hn::MulAdd(values, load(weights + tap * channels + at, left), sum);
        },
        [result, own = epilogue](Floats sum, Size pixel, Size at, Size left) {
            if (own.bias)
                sum += load(own.bias + at, left);
            if (own.residual.data)
                sum += load(own.residual.at(pixel, at), left);
            store(result.at(pixel, at), clamped(sum, own.low, own.high), left);
        });
    applyPostOps(epilogue, result, sources.pixels, channels);
}

void poolTaps(const TapSources& sources, Size channels, Pool kind, Rows<float> result) {
    if (kind == Pool::Maximum) {
        return foldTaps(
            sources, channels, -std::numeric_limits<float>::infinity(),
            [](Floats largest, Floats values, Size, Size, Size) { return largerOrNan(largest, values); },
            [=](Floats largest, Size pixel, Size at, Size left) {
                store(result.at(pixel, at), largest, left);
            });
    }
    Size count = 0;
    foldTaps(
        sources, channels, 0, [](Floats sum, Floats values, Size, Size, Size) { return sum + values; },
        [&](Floats sum, Size pixel, Size at, Size left) {
            if (at == 0) {
                count = sources.taps;
                for (Size tap = 0; kind == Pool::Mean && tap < sources.taps; ++tap)
                    count -= *sources.list.at(tap, pixel) == sources.padding ? 1 : 0;
            }
            store(result.at(pixel, at), sum / static_cast<float>(count), left);
        });
}

void addToLargestTaps(const TapSources& sources, Size channels, const float* gradOutput, const float* input,
                      float* toInput) {
    for (Size pixel = 0; pixel < sources.pixels; ++pixel, gradOutput += channels) {
        for (Size at = 0; at < channels; at += lanes) {
            const Size left = channels - at;
            Floats largest{};
            Floats winner = splat(-1);
            for (Size tap = 0; tap < sources.taps; ++tap) {
                const float* source = *sources.list.at(tap, pixel);
                if (source == sources.padding)
                    continue;
                const Floats values = load(source + at, left);
                const auto wins = hn::Or(hn::Or(values > largest, hn::IsNaN(values)), winner < Floats{});
                largest = hn::IfThenElse(wins, values, largest);
                winner = hn::IfThenElse(wins, splat(static_cast<float>(tap)), winner);
            }
            const Floats gradient = load(gradOutput + at, left);
            for (Size tap = 0; tap < sources.taps; ++tap) {
                const float* source = *sources.list.at(tap, pixel);
                if (source == sources.padding)
                    continue;
                float* sum = toInput + (source - input) + at;
                store(sum,
                      load(sum, left) +
                          hn::IfThenElseZero(winner == splat(static_cast<float>(tap)), gradient),
                      left);
            }
        }
    }
}

} // namespace ty::kernels::HWY_NAMESPACE
