#pragma once

#include <span>
#include <string>

/// Statistics for comparing the times of two models.
namespace ty {

/// A new time divided by an old one, with the interval that the true ratio lies in.
struct TimeRatio {
    double ratio = 1;
    double low = 1;
    double high = 1;

    bool isMeasurable() const { return low > 1 || high < 1; }

    /// "slower, +12% (+8% to +15%)", or "no measurable change (−2% to +3%)"
    std::string describe() const;
};

/// Each round compiles both models anew, because memory placement can shift a time by a few percent.
inline constexpr std::size_t comparisonRounds = 8;

/// The geometric mean of the rounds' ratios, with a 99% interval. The highest and the lowest are left out,
/// since a stall can spoil a whole round.
TimeRatio ratioOverRounds(std::span<const double, comparisonRounds> ratios);

/// "+12%" for 1.12, or "−0.4%" for 0.996.
std::string formatChange(double ratio);

/// `values` must not be empty.
double medianOf(std::span<const double> values);

} // namespace ty
