#include "engine/study/time_ratio.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <numeric>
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
    constexpr double studentsQuantile = 4.032; // For five degrees of freedom.
    static_assert(comparisonRounds == 8);
    constexpr double count = comparisonRounds;
    constexpr double kept = count - 2;
    std::array<double, comparisonRounds> logs{};
    std::ranges::transform(ratios, logs.begin(), [](double ratio) { return std::log(ratio); });
    std::ranges::sort(logs);
    const double mean = std::accumulate(logs.begin() + 1, logs.end() - 1, 0.0) / kept;

    // Tukey and McLaughlin's standard error of a trimmed mean: each trimmed value is replaced by its
    // neighbour.
    logs.front() = logs[1];
    logs.back() = logs[comparisonRounds - 2];
    const double centre = std::accumulate(logs.begin(), logs.end(), 0.0) / count;
    double squares = 0;
    for (const double value : logs)
        squares += (value - centre) * (value - centre);
    const double margin = studentsQuantile * std::sqrt(squares / kept / (kept - 1));
    return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin)};
}

double medianOf(std::span<const double> values) {
    std::vector<double> sorted(values.begin(), values.end());
    std::ranges::sort(sorted);
    return (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
}

} // namespace ty
