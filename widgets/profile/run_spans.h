#pragma once

#include "engine/profile/samples.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// The steps of one timed run, laid end to end. Positions count along them.
class RunSpans {
public:
    /// Consecutive steps that are drawn as one: a wide one, or several that are each too narrow to see.
    struct Span {
        std::size_t first = 0;
        std::size_t end = 0;
        std::size_t longest = 0;
        double left = 0; ///< In pixels. Either side may be beyond the axis.
        double right = 0;

        bool isMerged() const { return end - first > 1; }
    };

    RunSpans() = default;

    /// Leaves out whatever is not among the plan's `stepCount` steps.
    RunSpans(const TimedRun& run, std::size_t stepCount);

    std::size_t size() const { return times_.size(); }
    const StepTime& at(std::size_t position) const { return times_.at(position); }

    /// At size(), where the last step ends.
    double startNs(std::size_t position) const { return startsNs_.at(position); }

    /// With the time that the run spent outside its steps.
    double totalNs() const { return totalNs_; }

    /// Those that show on an axis of nanoseconds. Their number follows its pixels, not the steps.
    std::vector<Span> spansOn(const PlotAxis& axis) const;

private:
    std::vector<StepTime> times_;
    std::vector<double> startsNs_{0};
    double totalNs_ = 1;
};

} // namespace ty::ui
