#include "engine/profile/series.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Interpolates between the two nearest values, as NumPy does. Reorders `values`.
double percentile(std::vector<std::int64_t>& values, double fraction) {
    const double rank = fraction * static_cast<double>(values.size() - 1);
    const auto below = values.begin() + static_cast<std::ptrdiff_t>(rank);
    std::ranges::nth_element(values, below);
    const std::int64_t above =
        below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
    return std::lerp(static_cast<double>(*below), static_cast<double>(above), rank - std::floor(rank));
}

} // namespace

void Series::add(std::int64_t durationNs, std::int64_t calls) {
    if (latestNs_.size() < window_)
        latestNs_.push_back(durationNs / calls);
    else
        latestNs_[static_cast<std::size_t>(runs_) % window_] = durationNs / calls;
    ++runs_;
    count_ += calls;
    totalNs_ += durationNs;
}

Summary Series::summary() const {
    if (count_ == 0)
        return {};
    std::vector<std::int64_t> values = latestNs_;
    return {count_,
            static_cast<double>(totalNs_),
            percentile(values, 0.5),
            percentile(values, 0.1),
            percentile(values, 0.9),
            runs_,
            percentile(values, 0.99)};
}

double Series::median() const {
    std::vector<std::int64_t> values = latestNs_;
    return values.empty() ? 0 : percentile(values, 0.5);
}

std::vector<std::int64_t> Series::latest(std::size_t most) const {
    std::vector<std::int64_t> values(std::min(most, latestNs_.size()));
    for (std::size_t age = 0; age < values.size(); ++age)
        values[age] = latestNs_[(static_cast<std::size_t>(runs_) - 1 - age) % window_];
    return values;
}

} // namespace ty
