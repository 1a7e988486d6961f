#pragma once

#include <cstdint>
#include <vector>

/// Our own f32 kernels, for the cases that oneDNN is slow at. They know neither graphs nor plans.
namespace ty::kernels {

/// How a window without gaps slides along one side of a picture.
struct Sweep {
    std::int64_t input = 1;
    std::int64_t output = 1;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    std::int64_t pad = 0; ///< Before the input.

    /// From the first window's start to the last one's end.
    std::int64_t reach() const { return (output - 1) * stride + kernel; }
};

struct PictureWindow {
    std::int64_t pictures = 1;
    std::int64_t channels = 1; ///< Of the input.
    Sweep down;
    Sweep across;
};

/// The gradients of the filters of a convolution over very few channels, as a first layer is. oneDNN fills
/// its vectors with those channels, and this with filters.
class ThinFilterGradient {
public:
    static constexpr std::int64_t lanes = 16; ///< The filters must be a multiple of these.

    ThinFilterGradient(const PictureWindow& window, std::int64_t filters, int threads);

    std::size_t scratchBytes() const { return sizeof(float) * parts_ * partSize(); }

    /// Only the delta has its channels last. `toBias` may be null.
    void operator()(const float* input, const float* delta, float* scratch, float* toFilters,
                    float* toBias) const;

private:
    std::int64_t paddedSize() const {
        return window_.channels * window_.down.reach() * window_.across.reach();
    }
    std::int64_t sumsSize() const { return (std::ssize(offsets_) + 1) * filters_; }
    std::int64_t partSize() const { return sumsSize() + (paddedSize() / lanes + 1) * lanes; }
    void copyPadded(const float* picture, float* padded) const;

    PictureWindow window_;
    std::int64_t filters_;
    std::int64_t parts_; ///< Each has its own sums, so the result does not depend on which thread is first.
    std::vector<std::int64_t>
        offsets_; ///< Of each tap in a padded picture, and zeros to fill the last group.
};

} // namespace ty::kernels
