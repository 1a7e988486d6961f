#pragma once

#include "engine/kernels/tap_blocks.h"

namespace ty::kernels {

/// The gradient of any channels-last convolution's filters. Each thread takes strips of filters through all
/// the pixels, whose windows it copies a block at a time.
class DirectFilterGradient {
public:
    DirectFilterGradient(const Processor& processor, const TapWindow& window, Size filters, Size groups);

    Size scratchSize() const { return processor_.threads * threadSize(); }

    /// The two inputs have a row for each pixel. The gradient has ONNX's layout.
    void operator()(Rows<const float> input, Rows<const float> gradOutput, float* toFilters,
                    float* scratch) const;

private:
    Size depth() const { return taps_ * channels_; }
    Size threadSize() const {
        return blocks_.scratchSize() + (depth() + blocks_.height()) * stripWidth +
               roundedUp(blocks_.height() * depth(), widestVector);
    }

    Processor processor_;
    Size taps_;
    Size groups_;
    Size channels_; ///< Of one group, as are the filters.
    Size filters_;
    TapBlocks blocks_;
};

} // namespace ty::kernels
