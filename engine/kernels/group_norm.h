#pragma once

#include "engine/kernels/parallel.h"

namespace ty::kernels {

/// Group norm or instance norm, with the channels last.
class GroupNorm {
public:
    struct Sizes {
        Size pictures = 1;
        Size pixels = 1;
        Size channels = 1;
        Size groups = 1;
    };

    GroupNorm(const Processor& processor, const Sizes& sizes, float epsilon);

    Size scratchSize() const { return 2 * sizes_.pictures * bands_ * sizes_.channels; }

    /// The norm's bias is passed as the epilogue's bias, which must not be null.
    void operator()(const float* input, const float* scale, float* result, const Epilogue& epilogue,
                    float* scratch) const;

private:
    /// The index of a band's first pixel, counted over all pictures.
    Size startOf(Size band) const { return startOfPart(band, bands_, sizes_.pixels); }
    void combineBands(Size picture, const float* scale, Rows<float> means, Rows<float> spreads) const;

    Processor processor_;
    Sizes sizes_;
    float epsilon_;
    /// The number of bands of pixels in each picture. A band stays in the cache between the passes for its
    /// mean and its variance.
    Size bands_;
};

} // namespace ty::kernels
