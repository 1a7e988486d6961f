#include "engine/kernels/group_norm.h"

#include <cmath>

namespace ty::kernels {

GroupNorm::GroupNorm(const Processor& processor, const Sizes& sizes, float epsilon)
    : processor_(processor),
      sizes_(sizes),
      epsilon_(epsilon),
      bands_(partsOf(sizes.pixels, std::clamp<Size>(8192 / sizes.channels, 32, 256))) {}

/// Combines the bands' statistics. Each channel's group mean and factor (scale / standard deviation)
/// overwrite the rows of the picture's first band.
void GroupNorm::combineBands(Size picture, const float* scale, Rows<float> means, Rows<float> spreads) const {
    const Size width = sizes_.channels / sizes_.groups;
    const Size firstBand = picture * bands_;
    for (Size first = 0; first < sizes_.channels; first += width) {
        const auto meanOf = [&](const auto& totalOf) {
            double total = 0;
            for (Size band = firstBand; band < firstBand + bands_; ++band) {
                const auto pixels = static_cast<double>(startOf(band + 1) - startOf(band));
                for (Size channel = first; channel < first + width; ++channel)
                    total += totalOf(pixels, *means.at(band, channel), *spreads.at(band, channel));
            }
            return total / static_cast<double>(sizes_.pixels * width);
        };
        const double mean = meanOf([](double pixels, double own, double) { return pixels * own; });
        const double variance = meanOf([mean](double pixels, double own, double spread) {
            return spread + pixels * (own - mean) * (own - mean);
        });
        for (Size channel = first; channel < first + width; ++channel) {
            *means.at(firstBand, channel) = static_cast<float>(mean);
            *spreads.at(firstBand, channel) =
                static_cast<float>(scale[channel] / std::sqrt(variance + epsilon_));
        }
    }
}

void GroupNorm::operator()(const float* input, const float* scale, float* result, const Epilogue& epilogue,
                           float* scratch) const {
    const KernelTable& table = *processor_.table;
    const Size channels = sizes_.channels;
    const Size bands = sizes_.pictures * bands_;
    const Rows<float> means{scratch, channels};
    const Rows<float> spreads = means.from(bands);
    forEachTask(bands, processor_.threads, [&](Size band, int) {
        const Rows<const float> pixels{input + startOf(band) * channels, channels};
        const Size count = startOf(band + 1) - startOf(band);
        table.reduceColumns(Reduction::Sum, pixels, count, channels, static_cast<float>(count),
                            means.at(band));
        table.sumSquaredDistances(pixels, count, channels, means.at(band), spreads.at(band));
    });
    for (Size picture = 0; picture < sizes_.pictures; ++picture)
        combineBands(picture, scale, means, spreads);
    forEachTask(bands, processor_.threads, [&](Size band, int) {
        const Size first = startOf(band);
        const Size firstBand = band - band % bands_;
        table.standardise({input + first * channels, channels}, means.at(firstBand), spreads.at(firstBand),
                          {result + first * channels, channels}, startOf(band + 1) - first, channels,
                          epilogue.from(first, 0));
    });
}

} // namespace ty::kernels
