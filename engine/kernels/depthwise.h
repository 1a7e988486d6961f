#pragma once

#include "engine/kernels/gemm.h"
#include "engine/kernels/picture_window.h"

#include <optional>

namespace ty::kernels {

/// A depthwise convolution with its channels last, and with it the 1×1 convolution before, if there is one.
/// That one's result is usually the largest tensor of its block. Here only a few rows of one strip of it
/// exist at a time, so it never leaves the cache.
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

    /// From ONNX's order.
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
    Size stagedRows_; ///< Narrow rows are expanded so many at a time, which fills the product's tiles.
    Size ringRows_;
    Size bands_; ///< Of rows, in each picture.
};

} // namespace ty::kernels
