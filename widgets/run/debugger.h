#pragma once

#include "engine/debug/stepping.h"

namespace ty::ui {

/// The debugger's state: the breakpoints, the position at which the run is to pause, and which samples have
/// yet to be searched for a breakpoint hit.
class Debugger {
public:
    const Breakpoints& breakpoints() const { return breakpoints_; }
    void setBreakpoints(Breakpoints breakpoints);

    /// The position at which the run is to pause. Empty when not stepping.
    const std::optional<StepRequest>& stepping() const { return stepping_; }

    /// The breakpoint hit that caused the current pause, if any.
    const std::optional<BreakpointHit>& hit() const { return hit_; }

    /// `pause` is null until the worker has reached the position that was last requested.
    void step(StepUnit unit, const Pause* pause);
    void stepBack(const Pause* pause);

    /// Makes the position that the worker reached the requested one, so that the next step starts from it.
    void syncToPause(const Pause& pause);
    void endStepping();

    /// Ends the stepping, and searches for breakpoint hits from the paused position on.
    void resume(std::int64_t sample);

    /// Discards the results of earlier searches, and starts again at this sample.
    void restartSearch(std::int64_t sample);
    void forgetNodesOutside(const Graph& graph);
    void forgetHit() { hit_.reset(); }

    /// The next search for the worker. Empty while stepping, or when no sample is left to search.
    std::optional<BreakpointSearch> nextSearch(std::int64_t sampleCount) const;
    void recordSearch(std::int64_t samples, const std::optional<BreakpointHit>& hit);

private:
    Breakpoints breakpoints_;
    StepUnit unit_ = StepUnit::Primitive;
    std::optional<StepRequest> stepping_;
    std::optional<BreakpointHit> hit_;

    std::int64_t firstSample_ = 0;
    /// Where the search resumes in the first sample. The part of that sample before it is searched last.
    std::optional<RunPosition> searchAfter_;
    std::int64_t searchedSamples_ = 0;
};

} // namespace ty::ui
