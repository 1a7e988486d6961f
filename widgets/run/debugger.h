#pragma once

#include "engine/debug/stepping.h"

namespace ty::ui {

/// Where the user has asked a run to stop, and which samples have yet to be searched for a break.
class Debugger {
public:
    const Breakpoints& breakpoints() const { return breakpoints_; }
    void setBreakpoints(Breakpoints breakpoints);

    /// Empty unless the run is to stand still.
    const std::optional<StepRequest>& stepping() const { return stepping_; }

    /// Why it stands where it does, if a break stopped it there.
    const std::optional<BreakpointHit>& hit() const { return hit_; }

    /// `halt` is null until the worker has reached the place last asked for.
    void step(StepUnit unit, const Pause* pause);
    void stepBack(const Pause* pause);

    /// Asks for the place that the worker did reach, so that the next step starts from it.
    void settleAt(const Pause& pause);
    void endStepping();

    /// Ends the stepping, and looks for breaks from where the run stood.
    void resume(std::int64_t sample);

    /// What earlier searches found no longer holds.
    void searchAfresh(std::int64_t sample);
    void forgetNodesOutside(const Graph& graph);
    void forgetHit() { hit_.reset(); }

    /// Empty when every sample is known to meet no break.
    std::optional<BreakpointSearch> nextSearch(std::int64_t sampleCount) const;
    void recordSearch(std::int64_t samples, const std::optional<BreakpointHit>& hit);

private:
    Breakpoints breakpoints_;
    StepUnit unit_ = StepUnit::Primitive;
    std::optional<StepRequest> stepping_;
    std::optional<BreakpointHit> hit_;

    std::int64_t firstSample_ = 0;
    std::optional<RunPosition> searchAfter_; ///< In the first sample, whose start is then searched last.
    std::int64_t searchedSamples_ = 0;
};

} // namespace ty::ui
