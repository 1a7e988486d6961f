#include "engine/kernels/winograd.h"

#include <vector>

namespace ty::kernels {
namespace {

constexpr Size mostPoints = 36;

Size tilesOf(const PictureWindow& window, Size side) {
    return window.pictures * partsOf(window.down.output, side) * partsOf(window.across.output, side);
}

/// The filter transform matrix: for each point along an axis, the coefficients of the filter's three taps.
std::vector<std::array<float, 3>> filterTransform(Size side) {
    const std::vector<double> points =
        side == 2 ? std::vector<double>{0, 1, -1}
                  : std::vector<double>{0, nearPoint, -nearPoint, farPoint, -farPoint};
    std::vector<std::array<float, 3>> rows;
    for (const double point : points) {
        double scale = 1;
        for (const double other : points)
            scale /= other == point ? 1 : point - other;
        rows.push_back({static_cast<float>(scale), static_cast<float>(scale * point),
                        static_cast<float>(scale * point * point)});
    }
    rows.push_back({0, 0, 1});
    return rows;
}

} // namespace

std::optional<Size> WinogradConvolution::bestSide(const PictureWindow& window, Size filters) {
    if (window.down.kernel != 3 || window.across.kernel != 3 || window.down.stride != 1 ||
        window.across.stride != 1)
        return std::nullopt;
    // Costs are in units of one native multiply-add, as measured on ResNets. A multiply-add in oneDNN's
    // direct kernel is a little slower.
    constexpr double fetchingAWeight = 26;
    constexpr double transformingAValue = 12;
    constexpr double directMultiplyAdd = 1.2;
    constexpr double mostWeights = 5e6; // More transformed weights cost too much memory for the gain.
    const auto weights = static_cast<double>(window.channels * roundedUp(filters, widestVector));
    const auto values =
        static_cast<double>(roundedUp(window.channels, widestVector) + roundedUp(filters, widestVector));
    const auto productsCost = [&](Size points, Size rows) {
        return static_cast<double>(points) * weights *
               std::max(static_cast<double>(rows) + 2, fetchingAWeight);
    };
    std::optional<Size> best;
    double bestCost = directMultiplyAdd * productsCost(window.taps(), window.outputPixels());
    for (const Size side : {2, 4}) {
        const Size points = (side + 2) * (side + 2);
        const Size tiles = tilesOf(window, side);
        const double cost =
            productsCost(points, tiles) + static_cast<double>(points * tiles) * values * transformingAValue;
        // Larger tiles take more memory and lose more digits, so they must be clearly quicker.
        if (cost < 0.85 * bestCost && static_cast<double>(points) * weights <= mostWeights) {
            best = side;
            bestCost = cost;
        }
    }
    return best;
}

WinogradConvolution::WinogradConvolution(const Processor& processor, const PictureWindow& window,
                                         Size filters, Size side)
    : processor_(processor), window_(window), filters_(filters), side_(side), tiles_(tilesOf(window, side)) {
    // Each block reads all the weights, so larger weights call for larger blocks.
    const Size wanted = packedSize() <= 1024 * 1024 ? 4 * tileHeight : 10 * tileHeight;
    sharesBlocks_ = 4 * tiles_ < 3 * wanted * processor.threads && filters >= stripWidth * processor.threads;
    blocks_ = partsOf(tiles_, wanted + tileHeight);
    if (!sharesBlocks_)
        blocks_ = std::min(roundedUp(blocks_, processor.threads), tiles_);
    blockTiles_ = partsOf(tiles_, blocks_);
}

void WinogradConvolution::pack(const float* weights, float* packed) const {
    const std::vector<std::array<float, 3>> transform = filterTransform(side_);
    const Size channels = window_.channels;
    const KernelTable& table = *processor_.table;
    // Each point's weights are a weighted sum of the nine taps, so a Gemm computes the transform.
    std::vector<float> coefficients;
    for (const auto& down : transform) {
        for (const auto& across : transform) {
            for (Size tap = 0; tap < 9; ++tap)
                coefficients.push_back(down.at(tap / 3) * across.at(tap % 3));
        }
    }
    const Size pointStride = channels * stripWidth + widestVector;
    std::vector<std::vector<float>> transformed(processor_.threads);
    forEachTask(partsOf(filters_, stripWidth), processor_.threads, [&](Size strip, int thread) {
        const Size width = std::min(filters_ - strip * stripWidth, stripWidth);
        transformed[thread].resize(points() * pointStride);
        const Rows<float> all{transformed[thread].data(), pointStride};
        for (Size channel = 0; channel < channels; ++channel) {
            std::array<float, 9 * stripWidth> taps{};
            table.packStrip({weights + (strip * stripWidth * channels + channel) * 9, 1, channels * 9}, 9,
                            width, taps.data());
            table.multiply({{coefficients.data(), 9},
                            points(),
                            9,
                            taps.data(),
                            width,
                            all.from(0, channel * stripWidth)});
        }
        for (Size point = 0; point < points(); ++point)
            table.packStrip(
                {all.at(point), stripWidth, 1}, channels, width,
                packed + (strip * stripWidth * points() + point * roundedUp(width, widestVector)) * channels);
    });
}

WinogradConvolution::Corner WinogradConvolution::cornerOf(Size tile) const {
    const Size across = partsOf(window_.across.output, side_);
    const Size down = partsOf(window_.down.output, side_);
    return {tile / across / down, tile / across % down * side_, tile % across * side_};
}

void WinogradConvolution::transformTile(const float* input, const float* zeros, const Block& block,
                                        Size index) const {
    const auto& [pictures, channels, down, across] = window_;
    const Corner corner = cornerOf(block.first + index);
    std::array<const float*, mostPoints> pixels{};
    auto* next = pixels.data();
    for (Size y = corner.y - down.pad; y < corner.y - down.pad + side_ + 2; ++y) {
        for (Size x = corner.x - across.pad; x < corner.x - across.pad + side_ + 2; ++x) {
            const bool isInside = y >= 0 && y < down.input && x >= 0 && x < across.input;
            *next++ =
                isInside ? input + ((corner.picture * down.input + y) * across.input + x) * channels : zeros;
        }
    }
    processor_.table->transformInput(
        {side_, channels, {block.inputs + index * paddedChannels(), inputStride()}}, pixels.data());
}

void WinogradConvolution::finishStrip(const Block& block, Size strip, const float* packed, float* sums,
                                      float* result, const Epilogue& epilogue) const {
    const auto& [pictures, channels, down, across] = window_;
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
        const auto [picture, y, x] = cornerOf(block.first + index);
        const Size pixel = (picture * down.output + y) * across.output + x;
        processor_.table->transformOutput(
            {side_, width, {sums + index * stripWidth, sumsStride()}}, std::min(side_, down.output - y),
            std::min(side_, across.output - x), across.output, {result + pixel * filters_ + column, filters_},
            epilogue.from(pixel, column));
    }
}

void WinogradConvolution::operator()(const float* input, const float* packed, float* result,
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
