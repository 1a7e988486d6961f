#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ty {

struct Summary {
    std::int64_t count = 0;
    double totalNs = 0;
    double medianNs = 0;
    double p10Ns = 0;
    double p90Ns = 0;
    std::int64_t runs = 0; ///< The runs with at least one call. A step in a Loop has many calls in each run.
    double p99Ns = 0;      ///< Zero in a recording that does not have it.
    /// For a step, the runs that took its branch. They outnumber `runs` if only some sizes need the step.
    std::int64_t eligibleRuns = 0;

    /// The mean over the runs that took its branch.
    double callsPerRun() const {
        return runs > 0 ? static_cast<double>(count) / static_cast<double>(std::max(runs, eligibleRuns)) : 0;
    }

    double meanNs() const { return count > 0 ? totalNs / static_cast<double>(count) : 0; }
};

/// A series of durations. The count and total cover all of them, but percentiles cover only the latest
/// `window`, so that memory stays bounded.
class Series {
public:
    explicit Series(std::size_t window) : window_(window) {}

    /// Adds the total duration of one run's calls. Their mean goes into the percentiles.
    void add(std::int64_t durationNs, std::int64_t calls = 1);
    Summary summary() const;
    double median() const;
    std::int64_t runs() const { return runs_; }

    /// At most this many of the latest values, the newest first.
    std::vector<std::int64_t> latest(std::size_t most) const;

private:
    std::size_t window_;
    std::vector<std::int64_t> latestNs_; ///< A ring buffer.
    std::int64_t runs_ = 0;
    std::int64_t count_ = 0;
    std::int64_t totalNs_ = 0;
};

} // namespace ty
