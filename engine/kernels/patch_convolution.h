#pragma once

#include "engine/kernels/parallel.h"
#include "engine/kernels/picture_window.h"

namespace ty::kernels {

/// A convolution as a product whose rows are windows. In a padded band of the input with its channels last,
/// each row of a window is one run of floats, so no window is copied. Making that band also takes the place
/// of a reorder, which suits a first layer. The result has its channels last.
class PatchConvolution {
public:
    /// In floats.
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

    /// From ONNX's order.
    void pack(const float* weights, float* packed) const;
    void operator()(const float* input, const float* packed, float* result, const Epilogue& epilogue,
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
    Size bands_; ///< Of rows, in each picture.
};

} // namespace ty::kernels
