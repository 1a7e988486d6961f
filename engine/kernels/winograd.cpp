#include "engine/kernels/winograd.h"

#include "engine/kernels/winograd_costs.h"

namespace ty::kernels {

std::optional<WinogradTiling> WinogradConvolution::bestTiling(const PictureWindow& window, Size filters,
                                                              bool packsEachRun) {
    if (window.down.kernel != 3 || window.across.kernel != 3 || window.down.stride != 1 ||
        window.across.stride != 1)
        return std::nullopt;
    const ConvolutionCosts costs(window.channels, filters, packsEachRun);
    std::optional<WinogradTiling> best;
    double bestCost = costs.direct(window.taps(), window.outputPixels());
    for (const Size side : {2, 4}) {
        const WinogradTiling tiling{window, side};
        if (const double cost = costs.winograd(tiling.points(), tiling.count());
            ConvolutionCosts::isWorthMorePoints(cost, bestCost)) {
            best = tiling;
            bestCost = cost;
        }
    }
    return best;
}

WinogradConvolution::WinogradConvolution(const Processor& processor, const WinogradTiling& tiling,
                                         Size filters)
    : processor_(processor), tiling_(tiling), filters_(filters), tiles_(tiling.count()) {
    // Each block reads all the weights, so larger weights call for larger blocks.
    const Size wanted = packedSize() <= 1024 * 1024 ? 4 * tileHeight : 10 * tileHeight;
    sharesBlocks_ = 4 * tiles_ < 3 * wanted * processor.threads && filters >= stripWidth * processor.threads;
    blocks_ = partsOf(tiles_, wanted + tileHeight);
    if (!sharesBlocks_)
        blocks_ = std::min(roundedUp(blocks_, processor.threads), tiles_);
    blockTiles_ = partsOf(tiles_, blocks_);
}

void WinogradConvolution::pack(const float* weights, float* packed) const {
    packTaps(weights, false, packed);
}

void WinogradConvolution::packReversed(const float* weights, float* packed) const {
    packTaps(weights, true, packed);
}

void WinogradConvolution::packTaps(const float* weights, bool isReversed, float* packed) const {
    constexpr Size taps = 9;
    constexpr Size channelsAtOnce = 16;
    const KernelTable& table = *processor_.table;
    const Size channels = tiling_.window.channels;
    const Size groups = partsOf(channels, channelsAtOnce);
    forEachTask(partsOf(filters_, stripWidth) * groups, processor_.threads, [&](Size task, int) {
        const Size column = task / groups * stripWidth;
        const Size width = std::min(filters_ - column, stripWidth);
        const Size first = task % groups * channelsAtOnce;
        const Size count = std::min(channels - first, channelsAtOnce);
        std::array<float, channelsAtOnce * taps * stripWidth> buffer{};
        const Rows<float> rows{buffer.data(), stripWidth};
        if (!isReversed)
            table.copy({weights + (column * channels + first) * taps, 1, channels * taps}, rows, count * taps,
                       width);
        for (Size at = 0; at < count; ++at) {
            Rows<const float> own = rows.from(at * taps).readOnly();
            if (isReversed) {
                table.copy({weights + ((first + at) * filters_ + column) * taps, 1, taps}, rows, taps, width);
                own = {rows.at(taps - 1), -stripWidth};
            }
            table.packFilters(tiling_.side, own, width, channels, first + at,
                              packed + column * points() * channels);
        }
    });
}

void WinogradConvolution::transformTile(Rows<const float> input, const float* zeros, const Block& block,
                                        Size index) const {
    processor_.table->transformInput(
        {tiling_.side, tiling_.window.channels, {block.inputs + index * paddedChannels(), inputStride()}},
        tiling_.inputsOf(block.first + index, input, zeros).data());
}

void WinogradConvolution::finishStrip(const Block& block, Size strip, const float* packed, float* sums,
                                      Rows<float> result, const Epilogue& epilogue) const {
    const auto& [pictures, channels, down, across] = tiling_.window;
    const Size column = strip * stripWidth;
    const Size width = std::min(filters_ - column, stripWidth);
    const Size pointSize = channels * roundedUp(width, widestVector);
    for (Size point = 0; point < points(); ++point) {
        const Size offset = column * points() * channels + point * pointSize;
        processor_.table->multiply({.left = {block.inputs + point * inputStride(), paddedChannels()},
                                    .rows = block.count,
                                    .depth = channels,
                                    .right = packed + offset,
                                    .columns = roundedUp(width, widestVector),
                                    .result = {sums + point * sumsStride(), stripWidth},
                                    .prefetchCount = std::min(pointSize, packedSize() - offset - pointSize)});
    }
    for (Size index = 0; index < block.count; ++index) {
        const auto [picture, y, x] = tiling_.cornerOf(block.first + index);
        const Size pixel = (picture * down.output + y) * across.output + x;
        processor_.table->transformOutput({tiling_.side, width, {sums + index * stripWidth, sumsStride()}},
                                          std::min(tiling_.side, down.output - y),
                                          std::min(tiling_.side, across.output - x), across.output,
                                          result.from(pixel, column), epilogue.from(pixel, column));
    }
}

void WinogradConvolution::operator()(Rows<const float> input, const float* packed, Rows<float> result,
                                     const Epilogue& epilogue, float* scratch) const {
    const float* zeros = scratch;
    float* inputs = std::fill_n(scratch, paddedChannels(), 0.0F);
    const Rows<float> sums{inputs + inputCopies() * inputSize(), sumsSize()};
    const Size strips = partsOf(filters_, stripWidth);
    const auto blockAt = [&](Size index, int copy) {
        const Size first = startOfPart(index, blocks_, tiles_);
        return Block{first, startOfPart(index + 1, blocks_, tiles_) - first, inputs + copy * inputSize()};
    };
    if (!sharesBlocks_) {
        forEachTask(blocks_, processor_.threads, [&](Size index, int thread) {
            const Block block = blockAt(index, thread);
            for (Size tile = 0; tile < block.count; ++tile)
                transformTile(input, zeros, block, tile);
            for (Size strip = 0; strip < strips; ++strip)
                finishStrip(block, strip, packed, sums.at(thread), result, epilogue);
        });
        return;
    }
    for (Size index = 0; index < blocks_; ++index) {
        const Block block = blockAt(index, 0);
        forEachTask(block.count, processor_.threads,
                    [&](Size tile, int) { transformTile(input, zeros, block, tile); });
        forEachTask(strips, processor_.threads, [&](Size strip, int thread) {
            finishStrip(block, strip, packed, sums.at(thread), result, epilogue);
        });
    }
}

} // namespace ty::kernels
