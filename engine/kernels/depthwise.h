#pragma once

#include "engine/kernels/gemm.h"
#include "engine/kernels/picture_window.h"

#include <optional>

namespace ty::kernels {

/// A channels-last depthwise convolution, optionally fused with the 1×1 convolution (the expansion) before
/// it. The expansion's result is usually the largest tensor of its block. Here only a few rows of one strip
/// of it exist at a time, in a ring buffer that stays in the cache.
class DepthwiseConvolution {
public:
    struct Layer {
        const float* packed = nullptr;
        Epilogue epilogue;
    };

    static bool suits(const PictureWindow& window);
    DepthwiseConvolution(const Processor& processor, const PictureWindow& window,
                         const std::optional<PackedShape>& expansion);

    Size packedSize() const { return window_.taps() * roundedUp(window_.channels, widestVector); }
    Size scratchSize() const { return processor_.threads * ringSize(); }

    /// Packs weights that are in ONNX's layout into packedSize() floats.
    void pack(const float* weights, float* packed) const;

    /// `input` has a row for each pixel.
    void operator()(Rows<const float> input, const Layer& expansion, const Layer& depthwise, float* result,
                    float* scratch) const;

private:
    /// The rows [first, end) of one picture's result, in one strip of channels.
    struct Part {
        Size picture;
        Size first;
        Size end;
        Size strip;
    };

    Size ringSize() const {
        return (ringRows_ + 1) * paddedWidth_ * stripWidth + stagedRows_ * window_.across.input * stripWidth;
    }
    void convolve(const Part& part, Rows<const float> input, const Layer& expansion, const Layer& depthwise,
                  float* result, float* ring) const;

    Processor processor_;
    PictureWindow window_;
    std::optional<PackedShape> expansion_;
    Size paddedWidth_;
    /// Short image rows are expanded this many at a time to fill the Gemm's tiles. Zero expands each row
    /// straight into the ring buffer.
    Size stagedRows_;
    Size ringRows_;
    Size bands_; ///< The number of bands of rows that each picture is split into.
};

} // namespace ty::kernels
