#pragma once

#include "engine/kernels/parallel.h"
#include "engine/kernels/picture_window.h"

namespace ty::kernels {

/// A convolution computed as a Gemm whose rows are the windows (implicit im2col). A band of the input is
/// copied, padded and channels-last, so that each row of a window is contiguous and no window needs its own
/// copy. That copy also replaces a reorder, which suits a first layer. The result is channels-last.
class PatchConvolution {
public:
    /// The input's strides, in floats.
    struct Strides {
        Size picture = 0;
        Size channel = 0;
        Size down = 0;
        Size across = 0;
    };

    PatchConvolution(const Processor& processor, const PictureWindow& window, Size filters,
                     const Strides& input);

    Size packedSize() const { return depth() * roundedUp(filters_, widestVector); }
    Size scratchSize() const { return processor_.threads * bandSize(); }

    /// Packs weights that are in ONNX's layout into packedSize() floats.
    void pack(const float* weights, float* packed) const;
    void operator()(const float* input, const float* packed, Rows<float> result, const Epilogue& epilogue,
                    float* scratch) const;

private:
    Size depth() const { return window_.taps() * window_.channels; }
    Size rowSize() const { return window_.across.reach() * window_.channels; }
    Size inputRowsOf(Size rows) const { return (rows - 1) * window_.down.stride + window_.down.kernel; }
    Size bandSize() const {
        return roundedUp(inputRowsOf(partsOf(window_.down.output, bands_)) * rowSize(), widestVector);
    }
    void fillBand(const float* picture, Size firstRow, Size rows, float* band) const;

    Processor processor_;
    PictureWindow window_;
    Size filters_;
    Strides input_;
    Size bands_; ///< The number of bands of rows that each picture is split into.
};

} // namespace ty::kernels
