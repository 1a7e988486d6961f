#pragma once

#include "engine/kernels/parallel.h"
#include "engine/kernels/picture_window.h"

#include <optional>

namespace ty::kernels {

/// A 3×3 convolution of stride 1 with its channels last, by Winograd's minimal filtering. A tile of 2×2
/// results takes 16 multiplications in place of 36, and one of 4×4 takes 36 in place of 144.
class WinogradConvolution {
public:
    /// The side of the quickest tile. Empty where the larger weights or the transforms would eat the gain.
    static std::optional<Size> bestSide(const PictureWindow& window, Size filters);

    WinogradConvolution(const Processor& processor, const PictureWindow& window, Size filters, Size side);

    Size packedSize() const { return points() * window_.channels * roundedUp(filters_, widestVector); }
    Size scratchSize() const {
        return paddedChannels() + inputCopies() * inputSize() + processor_.threads * sumsSize();
    }

    /// From ONNX's order.
    void pack(const float* weights, float* packed) const;
    void operator()(const float* input, const float* packed, float* result, const Epilogue& epilogue,
                    float* scratch) const;

private:
    /// Of a tile's first result.
    struct Corner {
        Size picture;
        Size y;
        Size x;
    };

    /// A run of tiles, and their transformed inputs.
    struct Block {
        Size first;
        Size count;
        float* inputs;
    };

    Size points() const { return (side_ + 2) * (side_ + 2); }
    Size paddedChannels() const { return roundedUp(window_.channels, widestVector); }

    // The spare vector keeps a tile's points from competing for one set of the cache.
    Size inputStride() const { return blockTiles_ * paddedChannels() + widestVector; }
    Size sumsStride() const { return blockTiles_ * stripWidth + widestVector; }
    Size inputSize() const { return points() * inputStride(); }
    Size sumsSize() const { return points() * sumsStride(); }
    Size inputCopies() const { return sharesBlocks_ ? 1 : processor_.threads; }

    Corner cornerOf(Size tile) const;
    void transformTile(const float* input, const float* zeros, const Block& block, Size index) const;
    void finishStrip(const Block& block, Size strip, const float* packed, float* sums, float* result,
                     const Epilogue& epilogue) const;

    Processor processor_;
    PictureWindow window_;
    Size filters_;
    Size side_;
    Size tiles_;
    bool sharesBlocks_; ///< With few tiles, the threads share them all and divide the filters.
    Size blocks_;
    Size blockTiles_; ///< At most.
};

} // namespace ty::kernels
