#pragma once

#include "engine/target/optimisations.h"

#include <omp.h>

namespace ty::cpu {

/// The thread count for a step: one if it would finish before other threads could start, and otherwise all.
inline int threadsFor(double flops, std::int64_t floatsMoved, const Optimisations& optimisations) {
    constexpr double flopsPerNs = 80;
    constexpr double floatsPerNs = 8;
    constexpr double leastSharedNs = 2000;
    const bool isTiny = flops / flopsPerNs + static_cast<double>(floatsMoved) / floatsPerNs < leastSharedNs;
    return isTiny && optimisations.has(Optimisation::OneThread) ? 1 : omp_get_max_threads();
}

/// Sets OpenMP's thread count for its lifetime. oneDNN specialises a primitive to the thread count when it is
/// described, and needs the same count when it runs.
class ThreadLimit {
public:
    explicit ThreadLimit(int threads) { omp_set_num_threads(threads); }
    ThreadLimit(const ThreadLimit&) = delete;
    ThreadLimit& operator=(const ThreadLimit&) = delete;
    ~ThreadLimit() { omp_set_num_threads(before_); }

private:
    int before_ = omp_get_max_threads();
};

} // namespace ty::cpu
