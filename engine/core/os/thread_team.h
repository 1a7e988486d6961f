#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

/// Sharing work among threads. Each thread that shares has helpers of its own, and waits only for those that
/// have begun. So a helper whose core is busy with another program costs nothing but its absence.
namespace ty {

/// How many threads share the calling thread's work: defaultThreads() at first, and one within shared work.
int teamSize();
void setTeamSize(int threads);
bool isInSharedWork();

/// Ends the calling thread's helpers. New ones start when they are next needed.
void dismissHelpers();

/// Returns once the helpers answer promptly, or have had a while to. Those that slept take milliseconds to
/// be scheduled on cores of their own.
void wakeHelpers(int threads);

/// Calls `join(work, 0)`, and `join(work, n)` on each helper n that arrives before that returns. It passes on
/// what any of them throws.
void runOnTeam(int threads, void (*join)(const void* work, int thread), const void* work);

/// Where one of `parts` nearly equal parts starts.
constexpr std::int64_t startOfPart(std::int64_t part, std::int64_t parts, std::int64_t whole) {
    return whole * part / parts;
}

/// Calls `work(task, thread)` for each task. Each thread first works through its own contiguous range of
/// tasks, which keeps its data in its cache from step to step. It then steals tasks from the other threads,
/// so that a slow or absent one does not delay the rest.
template <class Work>
void forEachTask(std::int64_t tasks, int threads, const Work& work) {
    constexpr std::int64_t mostRanges = 32;
    const std::int64_t ranges = std::min({tasks, std::int64_t{threads}, mostRanges});
    if (ranges <= 1 || isInSharedWork()) {
        for (std::int64_t task = 0; task < tasks; ++task)
            work(task, 0);
        return;
    }
    struct alignas(64) Range {
        std::atomic<std::int64_t> taken;
    };
    std::array<Range, mostRanges> progress;
    const auto takeTasks = [&progress, &work, ranges, tasks](int thread) {
        for (std::int64_t offset = 0; offset < ranges; ++offset) {
            const std::int64_t range = (thread + offset) % ranges;
            const std::int64_t first = startOfPart(range, ranges, tasks);
            const std::int64_t count = startOfPart(range + 1, ranges, tasks) - first;
            std::atomic<std::int64_t>& taken = progress[range].taken;
            for (std::int64_t at = 0; (at = taken.fetch_add(1, std::memory_order_relaxed)) < count;)
                work(first + at, thread);
        }
    };
    runOnTeam(
        static_cast<int>(std::min<std::int64_t>(threads, tasks)),
        [](const void* take, int thread) { (*static_cast<decltype(&takeTasks)>(take))(thread); }, &takeTasks);
}

/// Calls `work(first, count)` for a few bands of the indices. They are few, because claiming one costs about
/// as much as processing some hundreds of elements.
template <class Work>
void forEachBand(std::int64_t indices, int threads, const Work& work) {
    const std::int64_t bands = std::min<std::int64_t>(indices, threads > 1 ? 8 * threads : 1);
    forEachTask(bands, threads, [&](std::int64_t band, int) {
        const std::int64_t first = startOfPart(band, bands, indices);
        work(first, startOfPart(band + 1, bands, indices) - first);
    });
}

/// Calls `work(index)` for each index, on the whole team if `isWorthSharing`.
template <class Work>
void forEachIndex(std::int64_t indices, bool isWorthSharing, const Work& work) {
    forEachBand(indices, isWorthSharing ? teamSize() : 1, [&](std::int64_t first, std::int64_t count) {
        for (std::int64_t index = first; index < first + count; ++index)
            work(index);
    });
}

} // namespace ty
