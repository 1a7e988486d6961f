#pragma once

#include "engine/core/os/thread_team.h"
#include "engine/target/optimisations.h"

namespace ty::cpu {

/// The thread count for a step: one if it would finish before other threads could start, and otherwise all.
inline int threadsFor(double flops, std::int64_t floatsMoved, const Optimisations& optimisations) {
    constexpr double flopsPerNs = 80;
    constexpr double floatsPerNs = 8;
    constexpr double leastSharedNs = 2000;
    const bool isTiny = flops / flopsPerNs + static_cast<double>(floatsMoved) / floatsPerNs < leastSharedNs;
    return isTiny && optimisations.has(Optimisation::OneThread) ? 1 : teamSize();
}

/// Sets the size of the calling thread's team, for oneDNN too.
void useThreads(int threads);

/// Sets that size for its lifetime. oneDNN specialises a primitive to the thread count when it is described,
/// and needs the same count when it runs.
class ThreadLimit {
public:
    explicit ThreadLimit(int threads) { useThreads(threads); }
    ThreadLimit(const ThreadLimit&) = delete;
    ThreadLimit& operator=(const ThreadLimit&) = delete;
    ~ThreadLimit() { useThreads(before_); }

private:
    int before_ = teamSize();
};

} // namespace ty::cpu
