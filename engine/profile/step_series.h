#pragma once

#include "engine/profile/series.h"
#include "engine/runtime/step.h"

namespace ty {

/// The times of one step, and the work of its calls, which changes with the sizes of a run.
class StepSeries {
public:
    explicit StepSeries(std::size_t window) : window_(window), time_(window) {}

    void add(const StepTime& time);
    Summary summary() const { return time_.summary(); }

    /// Gives `info` the FLOPs and bytes of the median call, so that they belong with the median time.
    void applyMedianWork(StepInfo& info) const;

private:
    struct Work {
        std::int64_t flops = 0;
        std::int64_t bytes = 0;
        bool operator==(const Work&) const = default;
    };
    struct VariedWork {
        Series flops;
        Series bytes;

        void add(const Work& work);
    };

    std::size_t window_;
    Series time_;
    Work first_;
    std::optional<VariedWork> varied_; ///< Empty while every call has done the same work, to save memory.
};

} // namespace ty
