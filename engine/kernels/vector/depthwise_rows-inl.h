namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// How many groups of channels a vector holds.
enum class Grouping : std::uint8_t { OneEachLane, Several, AtMostOne };

/// One vector of channels, for a group of pixels from `first` on. Each input is loaded once, for all the
/// windows that hold it, and the padding is skipped.
template <Size Width, Size Stride, Grouping Groups>
TY_INLINE void addWindows(const DepthwiseRows& part, const float* const* inputs, Size first, Size channel,
                          Floats (&sums)[depthwiseGroup]) {
    const Size members = Groups == Grouping::OneEachLane ? 1 : part.groupWidth;
    const Size step = part.inputStride;
    const Size tapStep = roundedUp(part.channels, widestVector);
    const Size start = first * Stride - part.across.pad;
    const auto length = static_cast<std::size_t>(part.across.input);
    const auto present = hn::FirstN(floats, lesser(part.channels - channel, lanes));
    const float* taps = part.weights + channel;
    for (Size y = 0; y < part.down.kernel; ++y) {
        const float* input = inputs[y];
        if (!input) {
            taps += members * Width * tapStep;
            continue;
        }
        for (Size member = 0; member < members; ++member) {
            Floats weights[Width];
            TY_UNROLL
            for (Floats& weight : weights) {
                weight = load(taps);
                taps += tapStep;
            }
            const auto ownGroups = hn::Iota(integers, 0) & hn::Set(integers, static_cast<int>(-members));
            const auto chosen =
                hn::IndicesFromVec(floats, ownGroups + hn::Set(integers, static_cast<int>(member % lanes)));
            Size at =
                start * step + (Groups == Grouping::AtMostOne ? (channel & -members) + member : channel);
            TY_UNROLL
            for (Size x = 0; x < (depthwiseGroup - 1) * Stride + Width; ++x, at += step) {
                if (static_cast<std::size_t>(start + x) >= length) [[unlikely]]
                    continue;
                Floats values = Groups == Grouping::AtMostOne ? splat(input[at])
                                                              : hn::MaskedLoad(present, floats, input + at);
                if constexpr (Groups == Grouping::Several)
                    values = hn::TableLookupLanes(values, chosen);
                TY_UNROLL
                for (Size pixel = 0; pixel < depthwiseGroup; ++pixel) {
                    if (const Size tap = x - pixel * Stride; tap >= 0 && tap < Width)
                        sums[pixel] = hn::MulAdd(values, weights[tap], sums[pixel]);
                }
            }
        }
    }
}

/// What the next row adds for a group of pixels. The kernel's rows interleave, which the hardware does not
/// foresee.
[[gnu::noinline]] void prefetchBelow(const DepthwiseRows& part, Size row, Size first) {
    const float* input = part.inputs[(row + 1) * part.down.stride + part.down.kernel - 1];
    for (Size pixel = first; pixel < lesser(first + depthwiseGroup, part.across.output); ++pixel) {
        for (Size channel = 0; channel < part.channels; channel += widestVector) {
            __builtin_prefetch(part.result.at((row + 1) * part.across.output + pixel, channel), 1);
            if (input)
                __builtin_prefetch(input + pixel * part.across.stride * part.inputStride + channel);
        }
    }
}

template <Size Width, Size Stride, Grouping Groups>
[[gnu::noinline]] void convolveRow(const DepthwiseRows& part, Size row) {
    const Size width = part.across.output;
    const Size channels = part.channels;
    const Rows<float> result = part.result.from(row * width);
    const Epilogue epilogue = part.epilogue.from(row * width, 0);
    for (Size first = 0; first < width; first += depthwiseGroup) {
        if (part.prefetches && row + 1 < part.rows)
            prefetchBelow(part, row, first);
        for (Size channel = 0; channel < channels; channel += lanes) {
            const Size left = channels - channel;
            const Floats bias = epilogue.bias ? load(epilogue.bias + channel, left) : Floats{};
            Floats sums[depthwiseGroup];
            TY_UNROLL
            for (Floats& sum : sums)
                sum = bias;
            addWindows<Width, Stride, Groups>(part, part.inputs + row * part.down.stride, first, channel,
                                              sums);
            const auto present = hn::FirstN(floats, lesser(left, lanes));
            float* to = result.at(first, channel);
            TY_UNROLL
            for (Size pixel = 0; pixel < depthwiseGroup; ++pixel, to += result.stride) {
                if (first + pixel >= width) [[unlikely]]
                    break;
                if (epilogue.residual.data) [[unlikely]]
                    sums[pixel] +=
                        hn::MaskedLoad(present, floats, epilogue.residual.at(first + pixel, channel));
                store(to, clamped(sums[pixel], epilogue.low, epilogue.high), left);
            }
        }
    }
}

} // namespace

void convolveRows(const DepthwiseRows& part) {
    const FlushedDenormals flushed;
    void (*convolve)(const DepthwiseRows&, Size) = nullptr;
    asConstant<2>(part.across.stride, [&](auto stride) {
        asConstant<3>(part.across.kernel / 2, [&](auto reach) {
            convolve = convolveRow<2 * reach + 1, stride, Grouping::OneEachLane>;
        });
        if (part.groupWidth > 1)
            convolve = part.groupWidth < lanes ? convolveRow<3, stride, Grouping::Several>
                                               : convolveRow<3, stride, Grouping::AtMostOne>;
    });
    const Size width = part.across.output;
    constexpr Size cachedPixels = 48;
    for (Size row = 0, unfinished = 0; row < part.rows;) {
        convolve(part, row++);
        if (const Size pixels = row * width - unfinished; pixels >= cachedPixels || row == part.rows) {
            applyPostOps(part.epilogue.from(unfinished, 0), part.result.from(unfinished), pixels,
                         part.channels);
            unfinished += pixels;
        }
    }
}

} // namespace ty::kernels::HWY_NAMESPACE
