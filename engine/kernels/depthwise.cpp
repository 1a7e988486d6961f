#include "engine/kernels/depthwise.h"

#include <bit>

namespace ty::kernels {
namespace {

constexpr Size tallestKernel = 7;
constexpr Size mostListedRows = 32;

/// Adjacent bands both expand the input rows that they share, which only a tall picture makes up for.
bool isTall(const PictureWindow& window, Size bands) {
    return window.down.output * window.down.stride >= 8 * window.down.kernel * bands;
}

Size bandsFor(int threads, const PictureWindow& window) {
    return std::min(partsOf(threads, window.pictures), window.down.output);
}

} // namespace

bool DepthwiseConvolution::suits(const PictureWindow& window, Size groupWidth) {
    const SlidingAxis& across = window.across;
    const bool hasNarrowGroups = groupWidth <= widestVector && std::has_single_bit<std::size_t>(groupWidth);
    return window.down.kernel <= tallestKernel && across.stride <= 2 &&
           (across.kernel == 3 ? hasNarrowGroups
                               : groupWidth == 1 && (across.kernel == 5 || across.kernel == 7));
}

bool DepthwiseConvolution::gainsFromProjection(int threads, const PictureWindow& window,
                                               const Neighbours& neighbours) {
    const auto sizeOf = [](const std::optional<PackedShape>& layer) { return layer ? layer->size() : 0; };
    const Size bands = bandsFor(threads, window);
    const Size tasks = window.pictures * bands;
    return window.outputPixels() * window.channels > 2 * cachedFloats * threads &&
           sizeOf(neighbours.expansion) + sizeOf(neighbours.projection) <= 2 * cachedFloats &&
           (bands == 1 || isTall(window, bands)) && (tasks % threads == 0 || tasks >= 8 * threads);
}

DepthwiseConvolution::DepthwiseConvolution(const Processor& processor, const PictureWindow& window,
                                           Size groupWidth, const Neighbours& neighbours)
    : processor_(processor),
      window_(window),
      groupWidth_(groupWidth),
      expansion_(neighbours.expansion),
      projection_(neighbours.projection),
      rowsAtOnce_(partsOf(7 * tileHeight, window.across.input)),
      ringRows_(roundedUp(rowsAtOnce_ + window.down.kernel - 1, rowsAtOnce_)),
      projectedRows_(
          std::min(partsOf(cachedFloats / 2, window.across.output * projectedStride()), window.down.output)),
      bands_(bandsFor(processor.threads, window)),
      wholeStrips_(isTall(window, bands_) ? 0 : window.channels / stripWidth / bands_ * bands_) {}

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

DepthwiseConvolution::Band DepthwiseConvolution::bandAt(Size index) const {
    const Size height = window_.down.output;
    return {index / bands_, startOfPart(index % bands_, bands_, height),
            startOfPart(index % bands_ + 1, bands_, height)};
}

DepthwiseConvolution::Ring DepthwiseConvolution::ringAt(Size task, float* rows) const {
    const Size band = task / tasksOfBand();
    const Size index = task % tasksOfBand();
    const Size own = wholeStrips_ / bands_;
    if (index < own)
        return {{band / bands_, 0, window_.down.output}, band % bands_ * own + index, rows};
    return {bandAt(band), wholeStrips_ + index - own, rows};
}

void DepthwiseConvolution::convolve(const Ring& ring, Size first, Size end, Rows<const float> input,
                                    const Layers& layers, Rows<float> result) const {
    const auto& [pictures, channels, down, across] = window_;
    const Band& band = ring.band;
    const Size column = ring.strip * stripWidth;
    const Size width = std::min(channels - column, stripWidth);
    const auto topOf = [&](Size row) { return row * down.stride - down.pad; };
    const auto pixelOf = [&](Size y) { return (band.picture * down.input + y) * across.input; };
    const Size firstInput = std::max<Size>(topOf(band.first), 0);
    const Size endInput = std::min(topOf(band.end - 1) + down.kernel, down.input);
    const auto bottomOf = [&](Size row) { return std::min(topOf(row) + down.kernel, endInput); };
    const Rows<float> expanded{ring.rows, roundedUp(width, widestVector)};
    const auto inRing = [&](Size y) { return expanded.from((y - firstInput) % ringRows_ * across.input); };

    const Size readBefore = first > band.first ? std::max<Size>(bottomOf(first - 1) - firstInput, 0) : 0;
    Size ready = expansion_ ? std::min(firstInput + roundedUp(readBefore, rowsAtOnce_), endInput) : endInput;
    for (Size row = first; row < end;) {
        while (expansion_ && bottomOf(row) > ready) {
            const Size count = std::min(rowsAtOnce_, endInput - ready);
            expansion_->multiplyStrip(input.from(pixelOf(ready)), count * across.input,
                                      layers.expansion.packed, ring.strip, inRing(ready),
                                      layers.expansion.epilogue.from(pixelOf(ready), column),
                                      ready + count == endInput);
            ready += count;
        }
        Size rows = 1;
        while (row + rows < end && bottomOf(row + rows) <= ready &&
               rows * down.stride + down.kernel <= mostListedRows)
            ++rows;
        std::array<const float*, mostListedRows> inputs{};
        for (Size y = std::max(topOf(row), firstInput); y < bottomOf(row + rows - 1); ++y)
            inputs[y - topOf(row)] = expansion_ ? inRing(y).data : input.at(pixelOf(y), column);
        processor_.table->convolveRows(
            {.inputs = inputs.data(),
             .inputStride = expansion_ ? expanded.stride : input.stride,
             .weights = layers.depthwise.packed + column * filterSize(),
             .down = down,
             .across = across,
             .groupWidth = groupWidth_,
             .rows = rows,
             .channels = width,
             .result = result.from((row - first) * across.output, column),
             .epilogue = layers.depthwise.epilogue.from(firstPixelOf(band.picture, row), column),
             .prefetches = window_.outputPixels() * channels > 8 * cachedFloats * processor_.threads});
        row += rows;
    }
}

void DepthwiseConvolution::convolveAndProject(const Band& band, Rows<const float> input, const Layers& layers,
                                              Rows<float> result, float* scratch) const {
    const Rows<float> convolved{scratch + strips() * ringSize(), projectedStride()};
    for (Size first = band.first; projection_ && first < band.end; first += projectedRows_) {
        const Size end = std::min(first + projectedRows_, band.end);
        for (Size strip = 0; strip < strips(); ++strip)
            convolve({band, strip, scratch + strip * ringSize()}, first, end, input, layers, convolved);
        const Size pixel = firstPixelOf(band.picture, first);
        projection_->multiply(convolved.readOnly(), (end - first) * window_.across.output,
                              layers.projection.packed, result.from(pixel),
                              layers.projection.epilogue.from(pixel, 0));
    }
}

void DepthwiseConvolution::operator()(Rows<const float> input, const Layers& layers, Rows<float> result,
                                      float* scratch) const {
    const Size bands = window_.pictures * bands_;
    forEachTask(projection_ ? bands : bands * tasksOfBand(), processor_.threads, [&](Size task, int thread) {
        float* own = scratch + thread * threadSize();
        if (projection_)
            return convolveAndProject(bandAt(task), input, layers, result, own);
        const Ring ring = ringAt(task, own);
        const auto [picture, first, end] = ring.band;
        convolve(ring, first, end, input, layers, result.from(firstPixelOf(picture, first)));
    });
}

} // namespace ty::kernels
