#pragma once

#include "engine/kernels/parallel.h"
#include "engine/kernels/winograd_tiling.h"

#include <optional>

namespace ty::kernels {

/// A 3×3 convolution of stride 1 with its channels last, by Winograd's minimal filtering. A tile of 2×2
/// results takes 16 multiplications in place of 36, and one of 4×4 takes 36 in place of 144.
class WinogradConvolution {
public:
    /// Empty if the larger weights or the transforms would cancel the gain.
    static std::optional<WinogradTiling> bestTiling(const PictureWindow& window, Size filters,
                                                    bool packsEachRun);

    WinogradConvolution(const Processor& processor, const WinogradTiling& tiling, Size filters);

    Size packedSize() const { return points() * tiling_.window.channels * roundedUp(filters_, widestVector); }
    Size scratchSize() const {
        return paddedChannels() + inputCopies() * inputSize() + processor_.threads * sumsSize();
    }

    /// Transforms and packs weights that are in ONNX's layout into packedSize() floats.
    void pack(const float* weights, float* packed) const;
    /// Packs the weights of the convolution whose input's gradient this one computes.
    void packReversed(const float* weights, float* packed) const;

    void operator()(Rows<const float> input, const float* packed, Rows<float> result,
                    const Epilogue& epilogue, float* scratch) const;

private:
    /// A run of tiles, and their transformed inputs.
    struct Block {
        Size first;
        Size count;
        float* inputs;
    };

    Size points() const { return tiling_.points(); }
    Size paddedChannels() const { return roundedUp(tiling_.window.channels, widestVector); }

    // The extra vector of padding keeps a tile's points from mapping to the same cache set.
    Size inputStride() const { return blockTiles_ * paddedChannels() + widestVector; }
    Size sumsStride() const { return blockTiles_ * stripWidth + widestVector; }
    Size inputSize() const { return points() * inputStride(); }
    Size sumsSize() const { return points() * sumsStride(); }
    Size inputCopies() const { return sharesBlocks_ ? 1 : processor_.threads; }

    void packTaps(const float* weights, bool isReversed, float* packed) const;
    void transformTile(Rows<const float> input, const float* zeros, const Block& block, Size index) const;
    void finishStrip(const Block& block, Size strip, const float* packed, float* sums, Rows<float> result,
                     const Epilogue& epilogue) const;

    Processor processor_;
    WinogradTiling tiling_;
    Size filters_;
    Size tiles_;
    bool sharesBlocks_; ///< With few tiles, the threads share them all and divide the filters.
    Size blocks_;
    Size blockTiles_; ///< The largest number of tiles in a block.
};

} // namespace ty::kernels
