#pragma once

#include <cstdint>
#include <vector>

namespace ty {

struct Summary {
    std::int64_t count = 0;
    double totalNs = 0;
    double medianNs = 0;
    double p10Ns = 0;
    double p90Ns = 0;
    std::int64_t runs = 0; ///< Those with a call. In a Loop, each has many.
    double p99Ns = 0;      ///< Zero in a recording that does not have it.

    double callsPerRun() const {
        return runs > 0 ? static_cast<double>(count) / static_cast<double>(runs) : 0;
    }

    double meanNs() const { return count > 0 ? totalNs / static_cast<double>(count) : 0; }
};

/// Durations of one thing. The count and total cover all of them, and percentiles the latest `window`,
/// so that memory stays flat however long it runs.
class Series {
public:
    explicit Series(std::size_t window) : window_(window) {}

    /// One run's calls together. Their mean goes into the percentiles.
    void add(std::int64_t durationNs, std::int64_t calls = 1);
    Summary summary() const;

private:
    std::size_t window_;
    std::vector<std::int64_t> latestNs_; ///< A ring.
    std::int64_t runs_ = 0;
    std::int64_t count_ = 0;
    std::int64_t totalNs_ = 0;
};

} // namespace ty
