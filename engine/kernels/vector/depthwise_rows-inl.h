namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// How many groups of channels a vector holds.
enum class Grouping : std::uint8_t { OneEachLane, Several, AtMostOne };

/// The windows of a group of neighbouring results.
struct WindowGroup {
    const float* const* inputs; ///< For each row of the kernel.
    Size offset;                ///< From each of those to the first window, which may start in the padding.
    std::uint32_t inside;       ///< A bit for each column that is not padding.
    Size pixels;
};

/// Some vectors of channels, for a group of pixels. Each input is loaded once, for all the windows that hold
/// it.
template <Size Width, Size Stride, Grouping Groups, Size Vectors>
TY_INLINE void addWindows(const DepthwiseRows& part, const WindowGroup& group, Size channel,
                          Floats (&sums)[depthwiseGroup][Vectors]) {
    const Size members = Groups == Grouping::OneEachLane ? 1 : part.groupWidth;
    const Size step = part.inputStride;
    const Size tapStep = roundedUp(part.channels, widestVector);
    const auto present = hn::FirstN(floats, lesser(part.channels - channel - (Vectors - 1) * lanes, lanes));
    const float* taps = part.weights + channel;
    for (Size y = 0; y < part.down.kernel; ++y) {
        if (!group.inputs[y]) {
            taps += members * Width * tapStep;
            continue;
        }
        for (Size member = 0; member < members; ++member) {
            Floats weights[Width][Vectors];
            forEachOf(weights, [&](Floats& weight, Size, Size vector) TY_INLINE_LAMBDA {
                weight = load(taps + vector * lanes);
                taps += vector + 1 == Vectors ? tapStep : 0;
                pin(taps);
            });
            const auto ownGroups = hn::Iota(integers, 0) & hn::Set(integers, static_cast<int>(-members));
            const auto chosen =
                hn::IndicesFromVec(floats, ownGroups + hn::Set(integers, static_cast<int>(member % lanes)));
            const float* input = group.inputs[y] + group.offset +
                                 (Groups == Grouping::AtMostOne ? (channel & -members) + member : channel);
            std::uint32_t inside = group.inside;
            pin(inside);
            TY_UNROLL
            for (Size x = 0; x < (depthwiseGroup - 1) * Stride + Width; ++x, input += step) {
                pin(input);
                if ((inside & 1U << x) == 0) [[unlikely]]
                    continue;
                TY_UNROLL
                for (Size vector = 0; vector < Vectors; ++vector) {
                    const float* from = input + vector * lanes;
                    Floats values = Groups == Grouping::AtMostOne ? splat(*from)
                                    : vector + 1 < Vectors        ? load(from)
                                                                  : hn::MaskedLoad(present, floats, from);
                    if constexpr (Groups == Grouping::Several)
                        values = hn::TableLookupLanes(values, chosen);
                    pin(values);
                    TY_UNROLL
                    for (Size pixel = 0; pixel < depthwiseGroup; ++pixel) {
                        if (const Size tap = x - pixel * Stride; tap >= 0 && tap < Width)
                            sums[pixel][vector] =
                                hn::MulAdd(values, weights[tap][vector], sums[pixel][vector]);
                    }
                }
            }
        }
    }
}

/// `pixel` is the group's first in the result.
template <Size Width, Size Stride, Grouping Groups, Size Vectors>
[[gnu::noinline]] void convolveGroup(const DepthwiseRows& part, const WindowGroup& group, Size pixel,
                                     Size channel) {
    const Epilogue& epilogue = part.epilogue;
    const Size last = part.channels - channel - (Vectors - 1) * lanes;
    const auto leftFrom = [last](Size vector) { return vector + 1 < Vectors ? lanes : last; };
    Floats sums[depthwiseGroup][Vectors];
    forEachOf(sums, [&](Floats& sum, Size x, Size vector) TY_INLINE_LAMBDA {
        if (x > 0)
            sum = sums[0][vector];
        else
            sum = epilogue.bias ? load(epilogue.bias + channel + vector * lanes, leftFrom(vector)) : Floats{};
    });
    addWindows<Width, Stride, Groups>(part, group, channel, sums);
    const Size pixels = group.pixels;
    if (epilogue.residual.data) [[unlikely]] {
        forEachOf(sums, [&](Floats& sum, Size x, Size vector) TY_INLINE_LAMBDA {
            if (x < pixels)
                sum += loadFew(epilogue.residual.at(pixel + x, channel + vector * lanes),
                               lesser(leftFrom(vector), lanes));
        });
    }
    const float low = epilogue.low;
    const float high = epilogue.high;
    const Size stride = part.result.stride;
    float* to = part.result.at(pixel, channel);
    TY_UNROLL
    for (Size x = 0; x < depthwiseGroup; ++x, to += stride) {
        pin(to);
        if (x == pixels) [[unlikely]]
            break;
        TY_UNROLL
        for (Size vector = 0; vector < Vectors; ++vector)
            store(to + vector * lanes, clamped(sums[x][vector], low, high), leftFrom(vector));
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
void convolveRow(const DepthwiseRows& part, Size row) {
    constexpr Size mostVectors = lanes == 16 && Groups != Grouping::AtMostOne ? 2 : 1;
    constexpr Size reach = (depthwiseGroup - 1) * Stride + Width;
    const auto firstBits = [](Size count) { return (1U << std::clamp<Size>(count, 0, Size{reach})) - 1; };
    const Size width = part.across.output;
    for (Size first = 0; first < width; first += depthwiseGroup) {
        if (part.prefetches && row + 1 < part.rows)
            prefetchBelow(part, row, first);
        const Size start = first * Stride - part.across.pad;
        const WindowGroup group{part.inputs + row * part.down.stride, start * part.inputStride,
                                firstBits(part.across.input - start) & ~firstBits(-start), width - first};
        for (Size channel = 0; channel < part.channels; channel += mostVectors * lanes) {
            asConstant<mostVectors>(partsOf(part.channels - channel, lanes), [&](auto vectors) {
                convolveGroup<Width, Stride, Groups, vectors>(part, group, row * width + first, channel);
            });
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
