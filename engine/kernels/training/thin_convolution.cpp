#include "engine/kernels/training/thin_convolution.h"
#include "engine/core/os/thread_team.h"

#include <algorithm>

namespace ty::kernels {

ThinFilterGradient::ThinFilterGradient(const KernelTable& table, const PictureWindow& window,
                                       std::int64_t filters, int threads)
    : table_(&table),
      window_(window),
      filters_(filters),
      parts_(std::min<std::int64_t>(threads, window.pictures)) {
    for (std::int64_t channel = 0; channel < window.channels; ++channel) {
        for (std::int64_t y = 0; y < window.down.kernel; ++y) {
            for (std::int64_t x = 0; x < window.across.kernel; ++x)
                offsets_.push_back((channel * window.down.reach() + y) * window.across.reach() + x);
        }
    }
    offsets_.resize((offsets_.size() + tapsAtOnce - 1) / tapsAtOnce * tapsAtOnce);
}

void ThinFilterGradient::copyPadded(const float* picture, float* padded) const {
    const auto& [pictures, channels, down, across] = window_;
    const std::int64_t width = std::min(across.input, across.reach() - across.pad);
    for (std::int64_t channel = 0; channel < channels && width > 0; ++channel) {
        for (std::int64_t y = 0; y < std::min(down.input, down.reach() - down.pad); ++y)
            std::copy_n(picture + (channel * down.input + y) * across.input, width,
                        padded + (channel * down.reach() + y + down.pad) * across.reach() + across.pad);
    }
}

void ThinFilterGradient::operator()(const float* input, const float* gradOutput, float* scratch,
                                    float* toFilters, float* toBias) const {
    const std::int64_t inputSize = window_.channels * window_.down.input * window_.across.input;
    const std::int64_t gradOutputSize = window_.down.output * window_.across.output * filters_;
    const std::int64_t biasRow = std::ssize(offsets_);
    forEachIndex(parts_, true, [&](std::int64_t part) {
        float* sums = scratch + part * partSize();
        float* padded = sums + sumsSize();
        std::fill_n(sums, partSize(), 0.0F);
        for (std::int64_t picture = part * window_.pictures / parts_;
             picture < (part + 1) * window_.pictures / parts_; ++picture) {
            copyPadded(input + picture * inputSize, padded);
            for (std::int64_t tap = 0; tap < biasRow; tap += tapsAtOnce)
                table_->addTapSums(window_, filters_, &offsets_[tap], padded,
                                   gradOutput + picture * gradOutputSize, sums + tap * filters_,
                                   tap == 0 ? sums + biasRow * filters_ : nullptr);
        }
    });
    const auto sumOf = [&](std::int64_t row, std::int64_t filter) {
        float sum = 0;
        for (std::int64_t part = 0; part < parts_; ++part)
            sum += scratch[part * partSize() + row * filters_ + filter];
        return sum;
    };
    const std::int64_t taps = window_.channels * window_.down.kernel * window_.across.kernel;
    for (std::int64_t filter = 0; filter < filters_; ++filter) {
        for (std::int64_t tap = 0; tap < taps; ++tap)
            toFilters[filter * taps + tap] = sumOf(tap, filter);
        if (toBias)
            toBias[filter] = sumOf(biasRow, filter);
    }
}

} // namespace ty::kernels
