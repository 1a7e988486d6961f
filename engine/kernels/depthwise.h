#pragma once

#include "engine/kernels/gemm.h"
#include "engine/kernels/picture_window.h"

#include <optional>

namespace ty::kernels {

/// A channels-last convolution whose groups have one channel or a few, and as many filters. It may be fused
/// with the 1×1 convolutions before and after it, the expansion and the projection, since the tensors between
/// them are the largest of their block. Then only a few rows of those exist at a time, in the cache.
class DepthwiseConvolution {
public:
    struct Neighbours {
        std::optional<PackedShape> expansion;
        std::optional<PackedShape> projection;
    };

    struct Layers {
        PackedLayer expansion;
        PackedLayer depthwise;
        PackedLayer projection;
    };

    static bool suits(const PictureWindow& window, Size groupWidth);
    /// Whether its input would leave the caches, and its weights and the expansion's would stay in them.
    static bool gainsFromProjection(int threads, const PictureWindow& window, const Neighbours& neighbours);

    DepthwiseConvolution(const Processor& processor, const PictureWindow& window, Size groupWidth,
                         const Neighbours& neighbours);

    Size packedSize() const { return filterSize() * roundedUp(window_.channels, widestVector); }
    Size scratchSize() const { return processor_.threads * threadSize(); }

    /// Packs weights that are in ONNX's layout into packedSize() floats.
    void pack(const float* weights, float* packed) const;

    /// `input` and `result` have a row for each pixel.
    void operator()(Rows<const float> input, const Layers& layers, Rows<float> result, float* scratch) const;

private:
    /// The rows [first, end) of one picture's result.
    struct Band {
        Size picture;
        Size first;
        Size end;
    };

    /// The expanded rows of one strip of channels that a band's next windows read.
    struct Ring {
        Band band;
        Size strip;
        float* rows;
    };

    Size filterSize() const { return window_.taps() * groupWidth_; }
    Size strips() const { return partsOf(window_.channels, stripWidth); }
    Size ringSize() const { return expansion_ ? ringRows_ * window_.across.input * stripWidth : 0; }
    Size projectedStride() const { return roundedUp(window_.channels, widestVector); }
    Size threadSize() const {
        return projection_
                   ? strips() * ringSize() + projectedRows_ * window_.across.output * projectedStride()
                   : ringSize();
    }
    Size tasksOfBand() const { return wholeStrips_ / bands_ + strips() - wholeStrips_; }
    Size firstPixelOf(Size picture, Size row) const {
        return (picture * window_.down.output + row) * window_.across.output;
    }
    Band bandAt(Size index) const;
    Ring ringAt(Size task, float* rows) const;

    /// Writes the rows [first, end) to the start of `result`. The band's earlier ones must have used this
    /// ring.
    void convolve(const Ring& ring, Size first, Size end, Rows<const float> input, const Layers& layers,
                  Rows<float> result) const;
    void convolveAndProject(const Band& band, Rows<const float> input, const Layers& layers,
                            Rows<float> result, float* scratch) const;

    Processor processor_;
    PictureWindow window_;
    Size groupWidth_;
    std::optional<PackedShape> expansion_;
    std::optional<PackedShape> projection_;
    Size rowsAtOnce_; ///< Short rows of the picture are expanded together, to fill the Gemm's tiles.
    Size ringRows_;
    Size projectedRows_; ///< The rows of the result that are projected together.
    /// Each picture is shared among so many threads. They divide the first `wholeStrips_` among them, and
    /// each takes one band of rows of the other strips.
    Size bands_;
    Size wholeStrips_;
};

} // namespace ty::kernels
