#pragma once

#include "engine/kernels/kernel_table.h"

#include <vector>

namespace ty::kernels {

/// The gradients of the filters of a convolution over very few channels, as a first layer is. oneDNN fills
/// its vectors with those channels, and this with filters.
class ThinFilterGradient {
public:
    static constexpr std::int64_t lanes = widestVector; ///< The filters must be a multiple of these.

    ThinFilterGradient(const KernelTable& table, const PictureWindow& window, std::int64_t filters,
                       int threads);

    std::size_t scratchBytes() const { return sizeof(float) * parts_ * partSize(); }

    /// Only the delta has its channels last. `toBias` may be null.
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
    std::int64_t parts_; ///< Each has its own sums, so the result does not depend on which thread is first.
    std::vector<std::int64_t>
        offsets_; ///< Of each tap in a padded picture, and zeros to fill the last group.
};

} // namespace ty::kernels
