#pragma once

#include "engine/kernels/parallel.h"
#include "engine/kernels/winograd_tiling.h"

namespace ty::kernels {

/// The gradient of a WinogradConvolution's filters. At each point it is a product of the transformed inputs
/// and the transformed gradients of the results, summed over the tiles, and it is transformed back once.
class WinogradFilterGradient {
public:
    WinogradFilterGradient(const Processor& processor, const WinogradTiling& tiling, Size filters);

    Size scratchSize() const { return zerosSize() + parts_ * partSize(); }

    /// The two inputs have a row for each pixel. The gradient has ONNX's layout.
    void operator()(Rows<const float> input, Rows<const float> gradOutput, float* toFilters,
                    float* scratch) const;

private:
    /// Each has a row for each point. The last two have such rows for each strip of filters.
    struct Buffers {
        Rows<float> inputs;
        Rows<float> gradients;
        Rows<float> sums;
    };

    Size channels() const { return tiling_.window.channels; }
    Size paddedChannels() const { return roundedUp(channels(), widestVector); }
    Size strips() const { return partsOf(filters_, stripWidth); }
    Size zerosSize() const { return std::max(paddedChannels(), strips() * stripWidth); }

    // The extra vector of padding keeps neighbouring rows from mapping to the same cache set.
    Size tileStride() const { return paddedChannels() + widestVector; }
    Size inputsStride() const { return blockTiles_ * tileStride() + widestVector; }
    Size gradientsStride() const { return blockTiles_ * stripWidth + widestVector; }
    Size sumsStride() const { return channels() * stripWidth + widestVector; }
    Size partSize() const {
        return tiling_.points() * (inputsStride() + strips() * (gradientsStride() + sumsStride()));
    }

    Buffers buffersOf(Size part, float* scratch) const;
    void addBlock(Size first, Size count, bool accumulates, Rows<const float> input,
                  Rows<const float> gradOutput, const float* zeros, const Buffers& buffers) const;

    Processor processor_;
    WinogradTiling tiling_;
    Size filters_;
    /// With few weights, each thread has sums of its own for a part of the tiles. Otherwise there is one
    /// part, and the threads divide the points.
    Size parts_;
    Size blockTiles_;
};

} // namespace ty::kernels
