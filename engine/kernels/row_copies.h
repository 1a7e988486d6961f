#pragma once

#include "engine/core/os/thread_team.h"
#include "engine/kernels/parts.h"

/// Sharing the rows that a Switch or a Merge copies among threads.
namespace ty::kernels {

/// Calls `work(row)` for each row, on several threads if there are enough bytes to pay for starting them.
template <class Work>
void forEachRow(Size rows, std::size_t rowBytes, const Work& work) {
    constexpr Size bytesOfTask = 1 << 15;
    const Size tasks =
        std::clamp<Size>(rows * static_cast<Size>(rowBytes) / bytesOfTask, 1, std::max<Size>(rows, 1));
    forEachTask(tasks, teamSize(), [&](Size task, int) {
        for (Size row = startOfPart(task, tasks, rows); row < startOfPart(task + 1, tasks, rows); ++row)
            work(row);
    });
}

} // namespace ty::kernels
