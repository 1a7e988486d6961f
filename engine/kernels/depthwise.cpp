#include "engine/kernels/depthwise.h"

#include <bit>

namespace ty::kernels {
namespace {

constexpr Size tallestKernel = 7;
constexpr Size mostListedRows = 32;

} // namespace

bool DepthwiseConvolution::suits(const PictureWindow& window, Size groupWidth) {
    const SlidingAxis& across = window.across;
    const bool hasNarrowGroups = groupWidth <= widestVector && std::has_single_bit<std::size_t>(groupWidth);
    return window.down.kernel <= tallestKernel && across.stride <= 2 &&
           (across.kernel == 3 ? hasNarrowGroups
                               : groupWidth == 1 && (across.kernel == 5 || across.kernel == 7));
}

DepthwiseConvolution::DepthwiseConvolution(const Processor& processor, const PictureWindow& window,
                                           Size groupWidth, const std::optional<PackedShape>& expansion)
    : processor_(processor),
      window_(window),
      groupWidth_(groupWidth),
      expansion_(expansion),
      rowsAtOnce_(partsOf(7 * tileHeight, window.across.input)),
      ringRows_(roundedUp(rowsAtOnce_ + window.down.kernel - 1, rowsAtOnce_)),
      bands_(std::min(partsOf(processor.threads, window.pictures), window.down.output)) {
    // Adjacent bands both expand the input rows that they share, which only a tall picture makes up for.
    const bool isTall = window.down.output * window.down.stride >= 8 * window.down.kernel * bands_;
    wholeStrips_ = isTall ? 0 : window.channels / stripWidth / bands_ * bands_;
}

void DepthwiseConvolution::pack(const float* weights, float* packed) const {
    const Size height = window_.down.kernel;
    const Size taps = window_.across.kernel;
    std::fill_n(packed, packedSize(), 0.0F);
    for (Size first = 0; first < window_.channels; first += stripWidth) {
        const Size width = std::min(window_.channels - first, stripWidth);
        const Rows<float> strip{packed + first * filterSize(), roundedUp(width, widestVector)};
        for (Size y = 0; y < height; ++y) {
            for (Size member = 0; member < groupWidth_; ++member)
                processor_.table->copy(
                    {weights + first * filterSize() + (member * height + y) * taps, 1, filterSize()},
                    strip.from((y * groupWidth_ + member) * taps), taps, width);
        }
    }
}

DepthwiseConvolution::Part DepthwiseConvolution::partAt(Size task) const {
    const Size picture = task / tasksOfBand() / bands_;
    const Size band = task / tasksOfBand() % bands_;
    const Size index = task % tasksOfBand();
    const Size own = wholeStrips_ / bands_;
    const Size height = window_.down.output;
    if (index < own)
        return {picture, 0, height, band * own + index};
    return {picture, startOfPart(band, bands_, height), startOfPart(band + 1, bands_, height),
            wholeStrips_ + index - own};
}

void DepthwiseConvolution::convolve(const Part& part, Rows<const float> input, const PackedLayer& expansion,
                                    const PackedLayer& depthwise, Rows<float> result, float* ring) const {
    const auto& [pictures, channels, down, across] = window_;
    const Size column = part.strip * stripWidth;
    const Size width = std::min(channels - column, stripWidth);
    const auto topOf = [&](Size row) { return row * down.stride - down.pad; };
    const auto pixelOf = [&](Size y) { return (part.picture * down.input + y) * across.input; };
    const Size firstInput = std::max<Size>(topOf(part.first), 0);
    const Size endInput = std::min(topOf(part.end - 1) + down.kernel, down.input);
    const Rows<float> expanded{ring, roundedUp(width, widestVector)};
    const auto inRing = [&](Size y) { return expanded.from((y - firstInput) % ringRows_ * across.input); };

    Size ready = expansion_ ? firstInput : endInput;
    const auto canCompute = [&](Size row) {
        return row < part.end && std::min(topOf(row) + down.kernel, endInput) <= ready;
    };
    for (Size row = part.first; row < part.end;) {
        while (expansion_ && !canCompute(row)) {
            const Size count = std::min(rowsAtOnce_, endInput - ready);
            expansion_->multiplyStrip(
                input.from(pixelOf(ready)), count * across.input, expansion.packed, part.strip, inRing(ready),
                expansion.epilogue.from(pixelOf(ready), column), ready + count == endInput);
            ready += count;
        }
        Size rows = 1;
        while (canCompute(row + rows) && rows * down.stride + down.kernel <= mostListedRows)
            ++rows;
        std::array<const float*, mostListedRows> inputs{};
        for (Size y = std::max(topOf(row), firstInput);
             y < std::min(topOf(row + rows - 1) + down.kernel, endInput); ++y)
            inputs[y - topOf(row)] = expansion_ ? inRing(y).data : input.at(pixelOf(y), column);
        const Size pixel = (part.picture * down.output + row) * across.output;
        processor_.table->convolveRows(
            {.inputs = inputs.data(),
             .inputStride = expansion_ ? expanded.stride : input.stride,
             .weights = depthwise.packed + column * filterSize(),
             .down = down,
             .across = across,
             .groupWidth = groupWidth_,
             .rows = rows,
             .channels = width,
             .result = result.from(pixel, column),
             .epilogue = depthwise.epilogue.from(pixel, column),
             .prefetches = window_.outputPixels() * channels > 8 * cachedFloats * processor_.threads});
        row += rows;
    }
}

void DepthwiseConvolution::operator()(Rows<const float> input, const PackedLayer& expansion,
                                      const PackedLayer& depthwise, Rows<float> result,
                                      float* scratch) const {
    forEachTask(window_.pictures * bands_ * tasksOfBand(), processor_.threads, [&](Size task, int thread) {
        convolve(partAt(task), input, expansion, depthwise, result,
                 expansion_ ? scratch + thread * ringSize() : nullptr);
    });
}

} // namespace ty::kernels
