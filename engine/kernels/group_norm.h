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

    /// The norm's own bias is the epilogue's.
    void operator()(const float* input, const float* scale, float* result, const Epilogue& epilogue,
                    float* scratch) const;

private:
    /// Among the pixels of all pictures.
    Size startOf(Size band) const { return startOfPart(band, bands_, sizes_.pixels); }
    void combineBands(Size picture, const float* scale, Rows<float> means, Rows<float> spreads) const;

    Processor processor_;
    Sizes sizes_;
    float epsilon_;
    Size bands_; ///< Each stays in the cache between its mean and its spread.
};

} // namespace ty::kernels
