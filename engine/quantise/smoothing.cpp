#include "engine/quantise/smoothing.h"

#include <algorithm>
#include <cmath>

namespace ty {

namespace {

/// Returns each peak divided by the median peak, but at least 1, because a feature that was small in these
/// samples may be large in others.
std::vector<double> excessesOf(const std::vector<float>& peaks) {
    std::vector<float> sorted = peaks;
    std::ranges::sort(sorted);
    const double usual = sorted[sorted.size() / 2];
    std::vector<double> excesses(peaks.size());
    std::ranges::transform(peaks, excesses.begin(),
                           [&](float peak) { return usual > 0 ? std::max(peak / usual, 1.0) : 1; });
    return excesses;
}

} // namespace

void widenPeaks(const Tensor& matrix, int axis, std::vector<float>& peaks) {
    const std::int64_t columns = matrix.extents()[1];
    peaks.resize(matrix.extents()[axis]);
    for (std::int64_t at = 0; const float value : matrix.values<float>()) {
        float& peak = peaks[axis == 0 ? at / columns : at % columns];
        peak = std::max(peak, std::abs(value));
        ++at;
    }
}

std::vector<double> smoothingFactors(const std::vector<float>& inputPeaks,
                                     const std::vector<float>& weightPeaks) {
    constexpr double leastOutlier = 4;
    // Most of the imbalance moves to the weights, because they have a scale for each channel.
    constexpr double shareOfWeights = 0.75;
    std::vector<double> factors = excessesOf(inputPeaks);
    if (std::ranges::max(factors) < leastOutlier)
        return {};
    std::ranges::transform(factors, excessesOf(weightPeaks), factors.begin(),
                           [](double input, double weight) {
                               return std::pow(input, shareOfWeights) / std::pow(weight, 1 - shareOfWeights);
                           });
    return factors;
}

Tensor scaledAlong(const Tensor& matrix, int axis, const std::vector<double>& factors) {
    const std::int64_t columns = matrix.extents()[1];
    const std::span<const float> values = matrix.values<float>();
    return Tensor::generate(ElementType::F32, matrix.extents(), [&](std::int64_t at) {
        return values[at] * factors[axis == 0 ? at / columns : at % columns];
    });
}

} // namespace ty
