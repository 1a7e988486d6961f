#pragma once

#include "engine/profile/samples.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// The steps of one timed run, laid end to end in time. A position is an index into that sequence.
class RunSpans {
public:
    /// One box of the timeline: a single step, or consecutive steps that are merged because each is too
    /// narrow to see.
    struct Span {
        std::size_t first = 0;
        std::size_t end = 0;
        std::size_t longest = 0;
        double left = 0; ///< In pixels. Either side may be beyond the axis.
        double right = 0;

        bool isMerged() const { return end - first > 1; }
    };

    RunSpans() = default;

    /// Ignores trace entries whose step index is not below `stepCount`, the number of steps in the plan.
    RunSpans(const TimedRun& run, std::size_t stepCount);

    std::size_t size() const { return times_.size(); }
    const StepTime& at(std::size_t position) const { return times_.at(position); }

    /// The start of a step, counted from the start of the run. startNs(size()) is the end of the last step.
    double startNs(std::size_t position) const { return startsNs_.at(position); }

    /// The duration of the run, including the time that it spent outside its steps.
    double totalNs() const { return totalNs_; }

    /// The spans that are visible on `axis`, which is in nanoseconds. Their number is bounded by the axis's
    /// width in pixels, however many steps there are.
    std::vector<Span> spansOn(const PlotAxis& axis) const;

private:
    std::vector<StepTime> times_;
    std::vector<double> startsNs_{0};
    double totalNs_ = 1;
};

} // namespace ty::ui
