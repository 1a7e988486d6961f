#pragma once

#include "engine/kernels/kernel_table.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <omp.h>

namespace ty::kernels {

/// The instruction set's kernel table and the thread count that a kernel runs with.
struct Processor {
    const KernelTable* table = nullptr;
    int threads = 1;
};

/// Where one of `parts` nearly equal parts starts.
constexpr Size startOfPart(Size part, Size parts, Size whole) { return whole * part / parts; }

/// Calls `work(task, thread)` for each task. Each thread first works through its own contiguous range of
/// tasks, which keeps its data in its cache from step to step. It then steals tasks from the other threads,
/// so that a slow core does not delay the rest.
template <class Work>
void forEachTask(Size tasks, int threads, const Work& work) {
    constexpr Size mostRuns = 32;
    const Size runs = std::min({tasks, Size{threads}, mostRuns});
    if (runs <= 1) {
        for (Size task = 0; task < tasks; ++task)
            work(task, 0);
        return;
    }
    struct alignas(64) Run {
        std::atomic<Size> taken;
    };
    std::array<Run, mostRuns> progress;
#pragma omp parallel num_threads(threads)
    {
        const int thread = omp_get_thread_num();
        for (Size offset = 0; offset < runs; ++offset) {
            const Size run = (thread + offset) % runs;
            const Size first = startOfPart(run, runs, tasks);
            const Size count = startOfPart(run + 1, runs, tasks) - first;
            for (Size at = 0; (at = progress[run].taken.fetch_add(1, std::memory_order_relaxed)) < count;)
                work(first + at, thread);
        }
    }
}

} // namespace ty::kernels
