#include "widgets/run/debugger.h"

#include <limits>

namespace ty::ui {

void Debugger::setBreaks(Breaks breaks) {
    breaks_ = std::move(breaks);
    searchAfresh(firstSample_);
}

void Debugger::step(StepUnit unit, const Halt* halt) {
    unit_ = unit;
    if (halt && halt->place.unit == unit && !halt->next)
        return;
    hit_.reset();
    if (halt && halt->place.unit == unit && halt->next)
        stepping_ = {*halt->next};
    else if (stepping_ && stepping_->place.unit == unit)
        ++stepping_->place.done;
    else if (halt && !halt->place.isBackward && !halt->nodes.empty())
        stepping_ = {{unit}, halt->nodes.back()};
    else
        stepping_ = StepRequest{.place = {unit}};
}

void Debugger::stepBack(const Halt* halt) {
    if (halt && halt->previous)
        stepping_ = {*halt->previous};
    else if (stepping_ && !halt && stepping_->place.done > 1)
        --stepping_->place.done;
    else
        return;
    hit_.reset();
}

void Debugger::settleAt(const Halt& halt) { stepping_ = {halt.place}; }

void Debugger::endStepping() {
    stepping_.reset();
    hit_.reset();
}

void Debugger::resume(std::int64_t sample) {
    searchAfresh(sample);
    if (stepping_)
        searchAfter_ = stepping_->place;
    endStepping();
}

void Debugger::searchAfresh(std::int64_t sample) {
    firstSample_ = sample;
    searchAfter_.reset();
    searchedSamples_ = 0;
}

void Debugger::forgetNodesOutside(const Graph& graph) {
    std::erase_if(breaks_.nodes, [&](NodeId id) { return !graph.contains(id); });
}

std::optional<BreakSearch> Debugger::nextSearch(std::int64_t sampleCount) const {
    if (stepping_ || breaks_.isEmpty() || searchedSamples_ >= sampleCount + (searchAfter_ ? 1 : 0))
        return std::nullopt;
    return BreakSearch{breaks_, firstSample_ + searchedSamples_, unit_,
                       searchedSamples_ == 0 ? searchAfter_ : std::nullopt};
}

void Debugger::recordSearch(std::int64_t samples, const std::optional<BreakHit>& hit) {
    searchedSamples_ += samples;
    if (!hit)
        return;
    hit_ = hit;
    unit_ = hit->place.unit;
    stepping_ = {hit->place};
    searchedSamples_ =
        std::numeric_limits<std::int32_t>::max(); // Leaving the halt must not lead straight back.
}

} // namespace ty::ui
