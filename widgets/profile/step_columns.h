#pragma once

#include <array>
#include <cstdint>

namespace ty::ui {

struct StepColumn {
    enum Id : std::uint8_t {
        Step,
        Kind,
        Nodes,
        Kernel,
        Element,
        Layouts,
        Ran,
        Calls,
        Median,
        P90,
        Share,
        Flops,
        Bytes,
        Rate,
        BoundBy,
        Count
    };

    const char* title;
    int width;
    bool isNumber;
    const char* copiedUnit; ///< The unit of the column's numbers when copied. Empty if the title implies it.
    const char* meaning;
};

/// Indexed by StepColumn::Id.
inline constexpr std::array<StepColumn, StepColumn::Count> stepColumns{{
    {"Step", 150, false, "", "Click to list them in the order in which they run"},
    {"Kind", 92, false, "", "The kind of primitive"},
    {"Nodes", 200, false, "", "The nodes that share its time"},
    {"Kernel", 126, false, "", "oneDNN's name for the code that it chose, or portable where it has none"},
    {"Type", 50, false, "", "The element type of what it computes"},
    {"Layouts", 150, false, "", "The layouts that it reads and writes"},
    {"Ran", 50, true, "calls a run",
     "In how many of the runs its branch was taken, or how often a run calls it in a Loop"},
    {"Calls", 70, true, "", "In all the runs with timers"},
    {"Median", 68, true, "µs", "The median of the latest calls"},
    {"p90", 66, true, "µs", "Nine in ten of the latest calls were faster"},
    {"Share", 80, true, "%",
     "Of all the time that steps took, so a branch that seldom runs counts for little"},
    {"FLOPs", 64, true, "", "Of its first operator, in one call. A group's are those of one run."},
    {"Bytes", 68, true, "", "Read and written in one call. A group's are those of one run."},
    {"GFLOP/s", 70, true, "", "Its FLOPs over its median time"},
    {"Bound", 98, false, "", "The ceiling that it comes nearest to, and how much of that it reaches"},
}};

} // namespace ty::ui
