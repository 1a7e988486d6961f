#include "engine/kernels/direct_convolution.h"

namespace ty::kernels {

DirectConvolution::DirectConvolution(const Processor& processor, const TapWindow& window, Size filters,
                                     Size groups)
    : processor_(processor),
      isTransposed_(window.isTransposed),
      taps_(window.sizes.taps()),
      groups_(groups),
      channels_(window.sizes.channels / groups),
      filters_(filters / groups),
      sharesWeights_(window.sizes.outputPixels() > taps_ * filters_),
      blocks_(window, processor.threads, strips()) {}

DirectConvolution::Strip DirectConvolution::stripAt(Size index) const {
    const Size inGroup = partsOf(filters_, stripWidth);
    const Size first = index % inGroup * stripWidth;
    return {index / inGroup, first, std::min(filters_ - first, stripWidth)};
}

Size DirectConvolution::chunkChannels(const TapBlocks::Phase& phase) const {
    // With fewer channels, going from tap to tap would take a large part of the time.
    constexpr Size leastChannels = 64;
    const Size most = std::max(deepestChunk / std::max<Size>(phase.taps(), 1), leastChannels);
    return roundedUp(partsOf(channels_, partsOf(channels_, most)), widestVector);
}

Size DirectConvolution::chunkOffset(const Strip& strip, const TapBlocks::Phase& phase,
                                    Size firstChannel) const {
    return (strip.group * roundedUp(filters_, widestVector) + strip.first) * depth() +
           (phase.tapsBefore * channels_ + firstChannel * phase.taps()) *
               roundedUp(strip.width, widestVector);
}

void DirectConvolution::pack(const float* weights, float* packed) const {
    // A transposed convolution has its channels before its filters.
    const Size filterStride = isTransposed_ ? taps_ : depth();
    const Size channelStride = isTransposed_ ? filters_ * taps_ : taps_;
    forEachTask(strips(), processor_.threads, [&](Size index, int) {
        const Strip strip = stripAt(index);
        const float* own = weights + strip.group * filters_ * depth() + strip.first * filterStride;
        std::vector<float> chunk;
        for (const TapBlocks::Phase& phase : blocks_.phases()) {
            for (Size first = 0, step = chunkChannels(phase); first < channels_; first += step) {
                const Size count = std::min(step, channels_ - first);
                const Size chunkDepth = phase.taps() * count;
                chunk.resize(strip.width * chunkDepth);
                float* next = chunk.data();
                for (Size filter = 0; filter < strip.width; ++filter) {
                    for (Size tap = 0; tap < phase.taps(); ++tap) {
                        const float* from = own + filter * filterStride + blocks_.placeOf(phase, tap);
                        for (Size channel = first; channel < first + count; ++channel)
                            *next++ = from[channel * channelStride];
                    }
                }
                if (chunkDepth > 0)
                    processor_.table->packStrip({chunk.data(), 1, chunkDepth}, chunkDepth, strip.width,
                                                packed + chunkOffset(strip, phase, first));
            }
        }
    });
}

void DirectConvolution::operator()(const float* input, const float* packed, Rows<float> result,
                                   const Epilogue& epilogue, float* scratch) const {
    const Size blocks = blocks_.count();
    blocks_.fillPadding(0, scratch);
    forEachTask(blocks * strips(), processor_.threads, [&](Size task, int thread) {
        const Strip strip = stripAt(sharesWeights_ ? task % strips() : task / blocks);
        const auto [phase, pixel, sources] =
            blocks_.list(sharesWeights_ ? task / strips() : task % blocks, input, scratch, thread);
        if (sources.pixels == 0)
            return;
        const Size column = strip.group * filters_ + strip.first;
        const Epilogue last = epilogue.from(pixel, column).everyNthRow(blocks_.resultStep());
        for (Size first = 0, step = chunkChannels(*phase); first < channels_; first += step) {
            const Size count = std::min(step, channels_ - first);
            const Size offset = chunkOffset(strip, *phase, first);
            const Size end = chunkOffset(strip, *phase, first + count);
            processor_.table->multiply(
                {.rows = sources.pixels,
                 .depth = count,
                 .right = packed + offset,
                 .columns = strip.width,
                 .result = {result.at(pixel, column), result.stride * blocks_.resultStep()},
                 .epilogue = first + count == channels_ ? last : Epilogue(),
                 .accumulates = first > 0,
                 .prefetchCount = std::min(end - offset, packedSize() - end),
                 .pieces = sources.taps,
                 .listedPieces = sources.list,
                 .listedOffset = strip.group * channels_ + first});
        }
    });
}

DirectDepthwise::DirectDepthwise(const Processor& processor, const TapWindow& window)
    : processor_(processor),
      taps_(window.sizes.taps()),
      channels_(window.sizes.channels),
      blocks_(window, processor.threads) {}

void DirectDepthwise::pack(const float* weights, float* packed) const {
    for (const TapBlocks::Phase& phase : blocks_.phases()) {
        for (Size tap = 0; tap < phase.taps(); ++tap, packed += channels_)
            processor_.table->copy({weights + blocks_.placeOf(phase, tap), 0, taps_}, {packed}, 1, channels_);
    }
}

void DirectDepthwise::operator()(const float* input, const float* packed, Rows<float> result,
                                 const Epilogue& epilogue, float* scratch) const {
    blocks_.fillPadding(0, scratch);
    forEachTask(blocks_.count(), processor_.threads, [&](Size index, int thread) {
        const auto [phase, pixel, sources] = blocks_.list(index, input, scratch, thread);
        if (sources.pixels > 0)
            processor_.table->weighTaps(sources, channels_, packed + phase->tapsBefore * channels_,
                                        {result.at(pixel), result.stride * blocks_.resultStep()},
                                        epilogue.from(pixel, 0).everyNthRow(blocks_.resultStep()));
    });
}

} // namespace ty::kernels
