#include "engine/kernels/line_winograd.h"

#include "engine/kernels/prefetch.h"
#include "engine/kernels/toom_cook.h"
#include "engine/kernels/winograd_costs.h"

#include <vector>

namespace ty::kernels {

bool LineWinograd::isWorthwhile(const TapWindow& window, Size filters) {
    const auto& [pictures, channels, down, across] = window.sizes;
    const auto isIdle = [](const SlidingAxis& axis) {
        return axis.kernel == 1 && axis.pad == 0 && axis.input == axis.output;
    };
    if (window.isTransposed || down.stride != 1 || across.stride != 1 || isIdle(down) == isIdle(across) ||
        window.sizes.taps() < 3 || std::min(channels, filters) < widestVector)
        return false;
    const LineWinograd kernel({}, window.sizes, filters);
    // With less than a block, the gain would not be worth twice the weights and the digits that are lost.
    if (kernel.stretches() < mostStretches)
        return false;
    const ConvolutionCosts costs(channels, filters);
    return ConvolutionCosts::isWorthMorePoints(
        costs.winograd(kernel.points(), kernel.stretches(), kernel.pieces()),
        costs.direct(window.sizes.taps(), window.sizes.outputPixels()));
}

double LineWinograd::shareOfMultiplications(Size taps) {
    const LineWinograd kernel({}, {.across = {.kernel = taps}}, 1);
    return static_cast<double>(kernel.points() * kernel.pieces()) / static_cast<double>(stretchLength * taps);
}

LineWinograd::LineWinograd(const Processor& processor, const PictureWindow& window, Size filters)
    : processor_(processor),
      axis_(window.down.kernel > 1 ? window.down : window.across),
      outer_(window.pictures * (window.down.kernel > 1 ? 1 : window.down.input)),
      inner_(window.down.kernel > 1 ? window.across.input : 1),
      channels_(window.channels),
      filters_(filters),
      pieceLength_(axis_.kernel <= 5 ? axis_.kernel : stretchLength),
      segments_(axis_.dilation > 1 ? partsOf(axis_.output, axis_.dilation * stretchLength * mostStretches / 2)
                                   : 1),
      stretchesOfLine_(partsOf(axis_.output, segments_ * axis_.dilation * stretchLength)) {}

void LineWinograd::pack(const float* weights, float* packed) const {
    const KernelTable& table = *processor_.table;
    const toom_cook::Matrix coefficients = toom_cook::filters(points(), pieceLength_);
    const Size filterSize = channels_ * axis_.kernel;
    forEachTask(partsOf(filters_, stripWidth), processor_.threads, [&](Size strip, int) {
        const PackedShape shape(table, depth(), std::min(filters_ - strip * stripWidth, stripWidth));
        std::vector<float> taps(filterSize * stripWidth);
        std::vector<float> transformed(depth() * stripWidth);
        std::vector<Tap> terms;
        table.copy({weights + strip * stripWidth * filterSize, 1, filterSize}, {taps.data(), stripWidth},
                   filterSize, shape.columns());
        for (Size point = 0; point < points(); ++point) {
            for (Size piece = 0; piece < pieces(); ++piece) {
                terms.clear();
                for (Size tap = piece * pieceLength_;
                     tap < std::min((piece + 1) * pieceLength_, axis_.kernel); ++tap)
                    terms.push_back({tap * stripWidth, coefficients[point][tap % pieceLength_]});
                for (Size channel = 0; channel < channels_; ++channel)
                    table.blend(&taps[channel * axis_.kernel * stripWidth], terms, shape.columns(),
                                &transformed[(piece * paddedChannels() + channel) * stripWidth]);
            }
            shape.pack({transformed.data(), stripWidth, 1},
                       packed + strip * stripWidth * points() * depth() + point * shape.size(), 1);
        }
    });
}

LineWinograd::Start LineWinograd::startOf(Size stretch) const {
    const Size line = stretch / stretchesOfLine_;
    const Size segment = line / axis_.dilation;
    const Size along = segment % segments_ * stretchesOfLine_ + stretch % stretchesOfLine_;
    return {segment / segments_ / inner_, segment / segments_ % inner_,
            line % axis_.dilation + along * stretchLength * axis_.dilation};
}

void LineWinograd::transform(Start start, Rows<const float> input, const float* zeros, float* to) const {
    std::array<const float*, toom_cook::mostPoints> pixels{};
    for (Size at = 0, x = start.position - axis_.pad; at < points(); ++at, x += axis_.dilation)
        pixels[at] = x >= 0 && x < axis_.input
                         ? input.at((start.outer * axis_.input + x) * inner_ + start.inner)
                         : zeros;
    processor_.table->transformStretchInput({points(), channels_, {to, inputStride()}}, pixels.data());
}

void LineWinograd::transformBlock(Block& block, Rows<const float> input, const float* zeros,
                                  float* to) const {
    const Size step = stretchLength * axis_.dilation;
    Size along = block.first % stretchesOfLine_;
    for (Size index = 0; index < block.count;
         ++index, along = along + 1 == stretchesOfLine_ ? 0 : along + 1) {
        const bool continuesLine = index > 0 && along > 0;
        Start& start = block.starts[index] =
            continuesLine ? block.starts[index - 1] : startOf(block.first + index);
        start.position += continuesLine ? step : 0;
        // Within a line, all but the last piece's inputs are there already.
        const Size done = continuesLine ? pieces() - 1 : 0;
        block.transformed[index] = to - done * paddedChannels();
        for (Size piece = done; piece < pieces(); ++piece, to += paddedChannels())
            transform({start.outer, start.inner, start.position + piece * step}, input, zeros, to);
    }
}

/// A share, for each point, of the block's results and of the inputs that the next block starts with.
void LineWinograd::prefetchPart(const Block& block, Size point, Rows<const float> input, Rows<float> result,
                                const Epilogue& epilogue) const {
    const Size step = axis_.dilation * inner_;
    for (Size index = point; index < block.count; index += points()) {
        const Start start = block.starts[index];
        for (Size at = 0; at < lengthOf(start); ++at)
            prefetchResult(result, epilogue, pixelOf(start, axis_.output) + at * step, filters_);
        const Start next = startOf(std::min(block.first + block.count + index, stretches() - 1));
        for (Size at = 0; at < stretchLength && next.position + at * axis_.dilation < axis_.input; ++at)
            prefetch(input.at(pixelOf(next, axis_.input) + at * step), channels_);
    }
}

void LineWinograd::operator()(Rows<const float> input, const float* packed, Rows<float> result,
                              const Epilogue& epilogue, float* scratch) const {
    const KernelTable& table = *processor_.table;
    const float* zeros = scratch;
    float* ofThreads = std::fill_n(scratch, paddedChannels(), 0.0F);
    const Size blocks =
        std::min(roundedUp(partsOf(stretches(), mostStretches), processor_.threads), stretches());
    const Size step = axis_.dilation * inner_;
    // With more channels, the products take so long that the rest hardly counts.
    const bool prefetches = filters_ <= stripWidth && blocks > 8 * processor_.threads;
    forEachTask(blocks, processor_.threads, [&](Size task, int thread) {
        Block block{.first = startOfPart(task, blocks, stretches())};
        block.count = startOfPart(task + 1, blocks, stretches()) - block.first;
        const Rows<float> sums{ofThreads + thread * threadSize(), sumsStride};
        transformBlock(block, input, zeros, sums.at(points()));
        for (Size column = 0; column < filters_; column += stripWidth) {
            const PackedShape shape(table, depth(), std::min(filters_ - column, stripWidth));
            const Size width = roundedUp(shape.columns(), widestVector);
            for (Size point = 0; point < points(); ++point) {
                if (prefetches)
                    prefetchPart(block, point, input, result, epilogue);
                const Size offset = column * points() * depth() + point * shape.size();
                shape.multiplyStrip({.rows = block.count,
                                     .result = {sums.at(point), width},
                                     .listedPieces = {block.transformed.data()},
                                     .listedOffset = point * inputStride()},
                                    packed + offset, 0, packedSize() - offset);
            }
            for (Size index = 0; index < block.count; ++index) {
                const Size pixel = pixelOf(block.starts[index], axis_.output);
                if (const Size length = lengthOf(block.starts[index]); length > 0)
                    table.transformStretchOutput({points(), shape.columns(), sums.from(0, index * width)},
                                                 length, {result.at(pixel, column), result.stride * step},
                                                 epilogue.from(pixel, column).everyNthRow(step));
            }
        }
    });
}

} // namespace ty::kernels
