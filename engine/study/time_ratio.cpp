#include "engine/study/time_ratio.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <vector>

namespace ty {

std::string formatChange(double ratio) {
    const double percent = 100 * std::abs(ratio - 1);
    return std::format("{}{:.{}f}%", ratio < 1 ? "−" : "+", percent, percent < 1 ? 1 : 0);
}

std::string TimeRatio::describe() const {
    const std::string range = std::format("({} to {})", formatChange(low), formatChange(high));
    if (!isMeasurable())
        return "no measurable change " + range;
    return std::format("{}, {} {}", ratio < 1 ? "faster" : "slower", formatChange(ratio), range);
}

TimeRatio ratioOverRounds(std::span<const double, comparisonRounds> ratios) {
    constexpr double studentsQuantile = 3.499; // For seven degrees of freedom.
    static_assert(comparisonRounds == 8);
    constexpr double count = comparisonRounds;
    double mean = 0;
    for (const double ratio : ratios)
        mean += std::log(ratio) / count;
    double variance = 0;
    for (const double ratio : ratios)
        variance += std::pow(std::log(ratio) - mean, 2) / (count - 1);
    const double margin = studentsQuantile * std::sqrt(variance / count);
    return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin)};
}

double medianOf(std::span<const double> values) {
    std::vector<double> sorted(values.begin(), values.end());
    std::ranges::sort(sorted);
    return (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
}

} // namespace ty
