#pragma once

#include "engine/kernels/parallel.h"

#include <vector>

namespace ty::kernels {

/// Resizes or pads channels-last pictures, by computing each output pixel as a weighted sum of input pixels.
struct Resampling {
    /// The taps for each output position along one axis.
    using Taps = std::vector<std::vector<Tap>>;

    Processor processor;
    Size pictures = 1;
    Size pictureSize = 0; ///< The floats in one input picture. `rowSize` is those in one input row.
    Size rowSize = 0;
    Size channels = 1;
    Taps down;
    Taps across;
    float fill = 0; ///< The value of a position that has no taps.

    Size scratchSize() const { return processor.threads * roundedUp(rowSize, widestVector); }
    void operator()(const float* input, float* result, float* scratch) const;
};

} // namespace ty::kernels
