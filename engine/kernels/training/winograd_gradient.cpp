#include "engine/kernels/training/winograd_gradient.h"

#include "engine/kernels/gemm.h"

namespace ty::kernels {

WinogradFilterGradient::WinogradFilterGradient(const Processor& processor, const WinogradTiling& tiling,
                                               Size filters)
    : processor_(processor), tiling_(tiling), filters_(filters) {
    const bool hasFewWeights = tiling.points() * channels() * filters <= 4 * cachedFloats;
    parts_ = hasFewWeights ? std::min<Size>(processor.threads, tiling.count()) : 1;
    // Each block reads and writes all the sums, so more weights call for larger blocks.
    blockTiles_ = std::min<Size>(hasFewWeights ? 32 : 128, tiling.count());
}

WinogradFilterGradient::Buffers WinogradFilterGradient::buffersOf(Size part, float* scratch) const {
    const Rows<float> inputs{scratch + zerosSize() + part * partSize(), inputsStride()};
    const Rows<float> gradients{inputs.at(tiling_.points()), gradientsStride()};
    return {inputs, gradients, {gradients.at(strips() * tiling_.points()), sumsStride()}};
}

void WinogradFilterGradient::addBlock(Size first, Size count, bool accumulates, Rows<const float> input,
                                      Rows<const float> gradOutput, const float* zeros,
                                      const Buffers& buffers) const {
    const KernelTable& table = *processor_.table;
    const Size points = tiling_.points();
    const auto widthOf = [&](Size strip) { return std::min(filters_ - strip * stripWidth, stripWidth); };
    forEachIndex(count, processor_.threads > 1, [&](Size index) {
        table.transformInput({tiling_.side, channels(), buffers.inputs.from(0, index * tileStride())},
                             tiling_.inputsOf(first + index, input, zeros).data());
        for (Size strip = 0; strip < strips(); ++strip)
            table.transformGradient(
                {tiling_.side, widthOf(strip), buffers.gradients.from(strip * points, index * stripWidth)},
                tiling_.resultsOf(first + index, gradOutput.from(0, strip * stripWidth), zeros).data());
    });
    forEachTask(points, processor_.threads, [&](Size point, int) {
        for (Size strip = 0; strip < strips(); ++strip)
            table.multiply({.left = {buffers.inputs.at(point), tileStride()},
                            .rows = channels(),
                            .depth = count,
                            .right = buffers.gradients.at(strip * points + point),
                            .columns = widthOf(strip),
                            .result = {buffers.sums.at(strip * points + point), stripWidth},
                            .accumulates = accumulates,
                            .isTransposed = true});
    });
}

void WinogradFilterGradient::operator()(Rows<const float> input, Rows<const float> gradOutput,
                                        float* toFilters, float* scratch) const {
    const KernelTable& table = *processor_.table;
    const Size points = tiling_.points();
    std::fill_n(scratch, zerosSize(), 0.0F);
    forEachTask(parts_, processor_.threads, [&](Size part, int) {
        const Size start = startOfPart(part, parts_, tiling_.count());
        const Size end = startOfPart(part + 1, parts_, tiling_.count());
        for (Size first = start; first < end; first += blockTiles_)
            addBlock(first, std::min(blockTiles_, end - first), first > start, input, gradOutput, scratch,
                     buffersOf(part, scratch));
    });

    constexpr Size taps = 9;
    constexpr Size channelsAtOnce = 16;
    const Size groups = partsOf(channels(), channelsAtOnce);
    forEachTask(strips() * groups, processor_.threads, [&](Size task, int) {
        const Size strip = task / groups;
        const Size first = task % groups * channelsAtOnce;
        const Size count = std::min(channels() - first, channelsAtOnce);
        const Size width = std::min(filters_ - strip * stripWidth, stripWidth);
        const auto sumsOf = [&](Size part, Size channel) {
            return buffersOf(part, scratch).sums.from(strip * points, channel * stripWidth);
        };
        std::array<float, channelsAtOnce * taps * stripWidth> gradients{};
        for (Size at = 0; at < count; ++at) {
            const Rows<float> sums = sumsOf(0, first + at);
            for (Size part = 1; part < parts_; ++part)
                table.apply(
                    {.operation = Operation::Add, .operand = {sumsOf(part, first + at).data, sums.stride, 1}},
                    sums.readOnly(), sums, points, width);
            table.transformFilterGradient({tiling_.side, width, sums},
                                          {&gradients[at * taps * stripWidth], stripWidth});
        }
        table.copy({gradients.data(), 1, stripWidth},
                   {toFilters + (strip * stripWidth * channels() + first) * taps, channels() * taps}, width,
                   count * taps);
    });
}

} // namespace ty::kernels
