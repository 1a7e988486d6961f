#include "engine/runtime/segment.h"

#include "engine/core/stopwatch.h"

#include <algorithm>
#include <utility>

namespace ty {

bool Segment::holds(const Flags& needs) const {
    return std::ranges::all_of(needs, [this](std::size_t flag) { return flags_[flag] != 0; });
}

void Segment::run(RunTrace* trace) {
    std::ranges::fill(flags_, 0);
    const Stopwatch clock;
    std::int64_t lastNs = 0;
    for (const Step& step : steps_) {
        if (!holds(step.needs))
            continue;
        step.action();
        if (!trace)
            continue;
        // One reading ends a step and starts the next, so no time falls between steps.
        const std::int64_t nowNs = clock.elapsedNs();
        trace->steps.push_back({step.index, nowNs - std::exchange(lastNs, nowNs)});
        if (step.branch)
            trace->branches.push_back({step.branch->first, flags_[step.branch->second]});
    }
}

const OutputView* Segment::output(NodeId output) const {
    const Output& found = outputs_.at(output);
    return holds(found.needs) ? &found.view : nullptr;
}

const std::string& Segment::culpritOf(NodeId output) const {
    const Output& found = outputs_.at(output);
    const auto unmet =
        std::ranges::find_if(found.needs, [this](std::size_t flag) { return flags_[flag] == 0; });
    return found.deciders.at(unmet - found.needs.begin());
}

std::size_t Segment::constantBytes() const {
    std::size_t bytes = 0;
    for (const auto& constant : constants_)
        bytes += constant->bytes().size();
    return bytes;
}

} // namespace ty
