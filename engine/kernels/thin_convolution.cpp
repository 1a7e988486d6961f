#include "engine/kernels/thin_convolution.h"

#include "engine/core/cpu_clones.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace ty::kernels {
namespace {

/// So many sums stay in registers.
constexpr std::int64_t tapsAtOnce = 9;

using Lanes = float __attribute__((vector_size(sizeof(float) * ThinFilterGradient::lanes)));

/// Adds one picture's share for a group of taps and of filters. `toBias` may be null.
TY_FOR_EACH_CPU void addTapSums(const PictureWindow& window, std::int64_t filters,
                                const std::int64_t* offsets, const float* padded, const float* delta,
                                float* toTaps, float* toBias) {
    std::array<Lanes, tapsAtOnce> sums{};
    Lanes total{};
    for (std::int64_t row = 0; row < window.down.output; ++row) {
        const float* corner = padded + row * window.down.stride * window.across.reach();
        for (std::int64_t column = 0; column < window.across.output; ++column) {
            Lanes deltas;
            std::memcpy(&deltas, delta, sizeof deltas);
            total += deltas;
#pragma GCC unroll 9
            for (std::int64_t tap = 0; tap < tapsAtOnce; ++tap)
                sums[tap] += deltas * corner[offsets[tap]];
            corner += window.across.stride;
            delta += filters;
        }
    }
    for (std::int64_t lane = 0; lane < ThinFilterGradient::lanes; ++lane) {
        for (std::int64_t tap = 0; tap < tapsAtOnce; ++tap)
            toTaps[tap * filters + lane] += sums[tap][lane];
        if (toBias)
            toBias[lane] += total[lane];
    }
}

} // namespace

ThinFilterGradient::ThinFilterGradient(const PictureWindow& window, std::int64_t filters, int threads)
    : window_(window), filters_(filters), parts_(std::min<std::int64_t>(threads, window.pictures)) {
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

void ThinFilterGradient::operator()(const float* input, const float* delta, float* scratch, float* toFilters,
                                    float* toBias) const {
    const std::int64_t inputSize = window_.channels * window_.down.input * window_.across.input;
    const std::int64_t deltaSize = window_.down.output * window_.across.output * filters_;
    const std::int64_t biasRow = std::ssize(offsets_);
#pragma omp parallel for
    for (std::int64_t part = 0; part < parts_; ++part) {
        float* sums = scratch + part * partSize();
        float* padded = sums + sumsSize();
        std::fill_n(sums, partSize(), 0.0F);
        for (std::int64_t picture = part * window_.pictures / parts_;
             picture < (part + 1) * window_.pictures / parts_; ++picture) {
            copyPadded(input + picture * inputSize, padded);
            for (std::int64_t filter = 0; filter < filters_; filter += lanes) {
                for (std::int64_t tap = 0; tap < biasRow; tap += tapsAtOnce)
                    addTapSums(window_, filters_, &offsets_[tap], padded,
                               delta + picture * deltaSize + filter, sums + tap * filters_ + filter,
                               tap == 0 ? sums + biasRow * filters_ + filter : nullptr);
            }
        }
    }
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
