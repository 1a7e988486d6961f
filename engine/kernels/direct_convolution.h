#pragma once

#include "engine/kernels/tap_blocks.h"

namespace ty::kernels {

/// Any channels-last convolution, ordinary or transposed, as a Gemm whose rows are read in place, a tap at a
/// time.
class DirectConvolution {
public:
    DirectConvolution(const Processor& processor, const TapWindow& window, Size filters, Size groups);

    Size packedSize() const { return groups_ * depth() * roundedUp(filters_, widestVector); }
    Size scratchSize() const { return blocks_.scratchSize(); }

    /// Packs weights that are in ONNX's layout into packedSize() floats.
    void pack(const float* weights, float* packed) const;
    void operator()(const float* input, const float* packed, Rows<float> result, const Epilogue& epilogue,
                    float* scratch) const;

private:
    /// At most stripWidth filters of one group.
    struct Strip {
        Size group;
        Size first; ///< Counted within the group.
        Size width;
    };

    Size depth() const { return taps_ * channels_; }
    Size strips() const { return groups_ * partsOf(filters_, stripWidth); }
    Strip stripAt(Size index) const;

    /// Weights are packed in the order of use: by strip, by phase, and then in chunks of channels that fit a
    /// core's cache.
    Size chunkChannels(const TapBlocks::Phase& phase) const;
    Size chunkOffset(const Strip& strip, const TapBlocks::Phase& phase, Size firstChannel) const;

    Processor processor_;
    bool isTransposed_;
    Size taps_;
    Size groups_;
    Size channels_; ///< Of one group, as are the filters.
    Size filters_;
    /// Whichever is larger, the input or the weights, is divided among the threads and read only once.
    bool sharesWeights_;
    TapBlocks blocks_;
};

/// The same with one channel and one filter in each group.
class DirectDepthwise {
public:
    DirectDepthwise(const Processor& processor, const TapWindow& window);

    Size packedSize() const { return taps_ * channels_; }
    Size scratchSize() const { return blocks_.scratchSize(); }

    /// Packs weights that are in ONNX's layout into packedSize() floats.
    void pack(const float* weights, float* packed) const;
    void operator()(const float* input, const float* packed, Rows<float> result, const Epilogue& epilogue,
                    float* scratch) const;

private:
    Processor processor_;
    Size taps_;
    Size channels_;
    TapBlocks blocks_;
};

} // namespace ty::kernels
