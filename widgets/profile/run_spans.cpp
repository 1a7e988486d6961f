#include "widgets/profile/run_spans.h"

#include <algorithm>

namespace ty::ui {

RunSpans::RunSpans(const TimedRun& run, std::size_t stepCount) {
    for (const StepTime& time : run.trace.steps) {
        if (time.step < 0 || static_cast<std::size_t>(time.step) >= stepCount)
            continue;
        times_.push_back(time);
        startsNs_.push_back(startsNs_.back() +
                            static_cast<double>(std::max<std::int64_t>(time.durationNs, 0)));
    }
    totalNs_ = std::max({static_cast<double>(run.latencyNs), startsNs_.back(), 1.0});
}

std::vector<RunSpans::Span> RunSpans::spansOn(const PlotAxis& axis) const {
    constexpr double narrowest = 3;
    const auto edge = [&](std::size_t position) { return axis.pixelOf(startsNs_[position]); };
    std::vector<Span> spans;
    std::size_t position =
        std::lower_bound(startsNs_.begin() + 1, startsNs_.end(), axis.low) - startsNs_.begin() - 1;
    for (; position < size() && startsNs_[position] <= axis.high; ++position) {
        const double left = edge(position);
        const double right = edge(position + 1);
        if (spans.empty() || right - left >= narrowest ||
            spans.back().right - spans.back().left >= narrowest) {
            spans.push_back({position, position + 1, position, left, right});
            continue;
        }
        Span& open = spans.back();
        open.end = position + 1;
        open.right = right;
        if (times_[position].durationNs > times_[open.longest].durationNs)
            open.longest = position;
    }
    return spans;
}

} // namespace ty::ui
