#pragma once

#include "engine/kernels/gemm.h"
#include "engine/kernels/picture_window.h"

#include <optional>

namespace ty::kernels {

/// A channels-last convolution whose groups have one channel or a few, and as many filters. It may be fused
/// with the 1×1 convolution (the expansion) before it, whose result is usually the largest tensor of its
/// block. Here only a few rows of one strip of that exist at a time, in a ring that stays in the cache.
class DepthwiseConvolution {
public:
    static bool suits(const PictureWindow& window, Size groupWidth);
    DepthwiseConvolution(const Processor& processor, const PictureWindow& window, Size groupWidth,
                         const std::optional<PackedShape>& expansion);

    Size packedSize() const { return filterSize() * roundedUp(window_.channels, widestVector); }
    Size scratchSize() const { return expansion_ ? processor_.threads * ringSize() : 0; }

    /// Packs weights that are in ONNX's layout into packedSize() floats.
    void pack(const float* weights, float* packed) const;

    /// `input` and `result` have a row for each pixel.
    void operator()(Rows<const float> input, const PackedLayer& expansion, const PackedLayer& depthwise,
                    Rows<float> result, float* scratch) const;

private:
    /// The rows [first, end) of one picture's result, in one strip of channels.
    struct Part {
        Size picture;
        Size first;
        Size end;
        Size strip;
    };

    Size filterSize() const { return window_.taps() * groupWidth_; }
    Size strips() const { return partsOf(window_.channels, stripWidth); }
    Size ringSize() const { return ringRows_ * window_.across.input * stripWidth; }
    Size tasksOfBand() const { return wholeStrips_ / bands_ + strips() - wholeStrips_; }
    Part partAt(Size task) const;
    void convolve(const Part& part, Rows<const float> input, const PackedLayer& expansion,
                  const PackedLayer& depthwise, Rows<float> result, float* ring) const;

    Processor processor_;
    PictureWindow window_;
    Size groupWidth_;
    std::optional<PackedShape> expansion_;
    Size rowsAtOnce_; ///< Short rows of the picture are expanded together, to fill the Gemm's tiles.
    Size ringRows_;
    /// Each picture is shared among so many threads. They divide the first `wholeStrips_` among them, and
    /// each takes one band of rows of the other strips.
    Size bands_;
    Size wholeStrips_;
};

} // namespace ty::kernels
