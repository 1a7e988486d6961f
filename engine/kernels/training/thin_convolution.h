#pragma once

#include "engine/kernels/kernel_table.h"

#include <vector>

namespace ty::kernels {

/// Computes the weight gradient of a convolution with very few input channels, such as a first layer. oneDNN
/// vectorises over those channels, which leaves most lanes empty; this kernel vectorises over the filters.
class ThinFilterGradient {
public:
    static constexpr std::int64_t lanes = widestVector; ///< The filter count must be a multiple of this.

    ThinFilterGradient(const KernelTable& table, const PictureWindow& window, std::int64_t filters,
                       int threads);

    std::int64_t scratchSize() const { return parts_ * partSize(); }

    /// `gradOutput` is channels-last, and the other tensors are row-major. `toBias` may be null.
    void operator()(const float* input, const float* gradOutput, float* scratch, float* toFilters,
                    float* toBias) const;

private:
    std::int64_t paddedSize() const {
        return window_.channels * window_.down.reach() * window_.across.reach();
    }
    std::int64_t sumsSize() const { return (std::ssize(offsets_) + 1) * filters_; }
    std::int64_t partSize() const { return sumsSize() + (paddedSize() / lanes + 1) * lanes; }
    void copyPadded(const float* picture, float* padded) const;

    const KernelTable* table_;
    PictureWindow window_;
    std::int64_t filters_;
    /// Each part of the batch has its own sums, so the result does not depend on thread timing.
    std::int64_t parts_;
    std::vector<std::int64_t>
        /// The offset of each tap in a padded picture, followed by zeros up to a multiple of tapsAtOnce.
        offsets_;
};

} // namespace ty::kernels
