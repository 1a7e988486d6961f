#include "widgets/run/debugger.h"

#include <limits>

namespace ty::ui {

void Debugger::setBreakpoints(Breakpoints breakpoints) {
    breakpoints_ = std::move(breakpoints);
    restartSearch(firstSample_);
}

void Debugger::step(StepUnit unit, const Pause* pause) {
    unit_ = unit;
    if (pause && pause->position.unit == unit && !pause->next)
        return;
    hit_.reset();
    if (pause && pause->position.unit == unit && pause->next)
        stepping_ = {*pause->next};
    else if (stepping_ && stepping_->position.unit == unit)
        ++stepping_->position.done;
    else if (pause && !pause->position.isBackward && !pause->nodes.empty())
        stepping_ = {{unit}, pause->nodes.back()};
    else
        stepping_ = StepRequest{.position = {unit}};
}

void Debugger::stepBack(const Pause* pause) {
    if (pause && pause->previous)
        stepping_ = {*pause->previous};
    else if (stepping_ && !pause && stepping_->position.done > 1)
        --stepping_->position.done;
    else
        return;
    hit_.reset();
}

void Debugger::syncToPause(const Pause& pause) { stepping_ = {pause.position}; }

void Debugger::endStepping() {
    stepping_.reset();
    hit_.reset();
}

void Debugger::resume(std::int64_t sample) {
    restartSearch(sample);
    if (stepping_)
        searchAfter_ = stepping_->position;
    endStepping();
}

void Debugger::restartSearch(std::int64_t sample) {
    firstSample_ = sample;
    searchAfter_.reset();
    searchedSamples_ = 0;
}

void Debugger::forgetNodesOutside(const Graph& graph) {
    std::erase_if(breakpoints_.nodes, [&](NodeId id) { return !graph.contains(id); });
}

std::optional<BreakpointSearch> Debugger::nextSearch(std::int64_t sampleCount) const {
    if (stepping_ || breakpoints_.isEmpty() || searchedSamples_ >= sampleCount + (searchAfter_ ? 1 : 0))
        return std::nullopt;
    return BreakpointSearch{breakpoints_, firstSample_ + searchedSamples_, unit_,
                            searchedSamples_ == 0 ? searchAfter_ : std::nullopt};
}

void Debugger::recordSearch(std::int64_t samples, const std::optional<BreakpointHit>& hit) {
    searchedSamples_ += samples;
    if (!hit)
        return;
    hit_ = hit;
    unit_ = hit->position.unit;
    stepping_ = {hit->position};
    // Mark all samples as searched, so that leaving the pause does not hit the same breakpoint again.
    searchedSamples_ = std::numeric_limits<std::int32_t>::max();
}

} // namespace ty::ui
