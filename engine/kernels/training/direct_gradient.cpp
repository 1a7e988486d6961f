#include "engine/kernels/training/direct_gradient.h"

namespace ty::kernels {

DirectFilterGradient::DirectFilterGradient(const Processor& processor, const TapWindow& window, Size filters,
                                           Size groups)
    : processor_(processor),
      taps_(window.sizes.taps()),
      groups_(groups),
      channels_(window.sizes.channels / groups),
      filters_(filters / groups),
      blocks_(window, 1) {}

void DirectFilterGradient::operator()(Rows<const float> input, Rows<const float> gradOutput, float* toFilters,
                                      float* scratch) const {
    const KernelTable& table = *processor_.table;
    const Size strips = partsOf(filters_, stripWidth);
    forEachTask(groups_ * strips, processor_.threads, [&](Size task, int thread) {
        const Size group = task / strips;
        const Size column = group * filters_ + task % strips * stripWidth;
        const Size width = std::min((group + 1) * filters_ - column, stripWidth);
        float* lists = scratch + thread * threadSize();
        const Rows<float> sums{lists + blocks_.scratchSize(), stripWidth};
        const Rows<float> strip = sums.from(depth());
        const Rows<float> windows{strip.at(blocks_.height()), depth()};
        blocks_.fillPadding(0, lists);
        std::fill_n(sums.data, depth() * stripWidth, 0.0F);
        for (Size index = 0; index < blocks_.count(); ++index) {
            const auto [phase, first, sources] = blocks_.list(index, input.data, lists, 0);
            for (Size tap = 0; tap < taps_; ++tap) {
                for (Size pixel = 0; pixel < sources.pixels; ++pixel)
                    std::copy_n(*sources.list.at(tap, pixel) + group * channels_, channels_,
                                windows.at(pixel, tap * channels_));
            }
            table.copy({gradOutput.at(first, column), gradOutput.stride, 1}, strip, sources.pixels, width);
            table.multiply({.left = windows.readOnly(),
                            .rows = depth(),
                            .depth = sources.pixels,
                            .right = strip.data,
                            .columns = width,
                            .result = sums,
                            .accumulates = true,
                            .isTransposed = true});
        }
        for (Size filter = 0; filter < width; ++filter)
            table.copy({sums.at(0, filter), stripWidth, channels_ * stripWidth},
                       {toFilters + (column + filter) * depth(), taps_}, channels_, taps_);
    });
}

} // namespace ty::kernels
