#pragma once

#include "engine/kernels/parallel.h"

#include <vector>

namespace ty::kernels {

/// Makes each pixel a weighted sum of the input's, with the channels last. That resizes a picture, or pads
/// it.
struct Resampling {
    /// For each place along one side of the result.
    using Taps = std::vector<std::vector<Tap>>;

    Processor processor;
    Size pictures = 1;
    Size pictureSize = 0; ///< Of the input, as is the next.
    Size rowSize = 0;
    Size channels = 1;
    Taps down;
    Taps across;
    float fill = 0; ///< For a place without taps.

    Size scratchSize() const { return processor.threads * roundedUp(rowSize, widestVector); }
    void operator()(const float* input, float* result, float* scratch) const;
};

} // namespace ty::kernels
