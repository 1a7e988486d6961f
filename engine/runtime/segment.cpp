#include "engine/runtime/segment.h"

#include "engine/core/stopwatch.h"
#include "engine/runtime/loop_runner.h"

#include <algorithm>
#include <utility>

namespace ty {

bool Segment::holds(const Flags& needs) const {
    return std::ranges::all_of(needs, [this](std::size_t flag) { return flags_[flag] != 0; });
}

void Segment::call(const Step& step) {
    try {
        step.action();
    } catch (const NodeError&) {
        throw; // It is from a Loop's body, and names its node already.
    } catch (const Error& error) {
        throw NodeError(step.node, std::format("{}: {}", step.name, error.what()));
    }
}

void Segment::run(RunTrace* trace) {
    std::ranges::fill(flags_, 0);
    trace_ = trace;
    const Stopwatch clock;
    std::int64_t lastNs = 0;
    for (const Step& step : steps_) {
        if (!holds(step.needs))
            continue;
        const std::size_t firstInner = trace ? trace->steps.size() : 0;
        call(step);
        if (trace) {
            // One reading ends a step and starts the next, so no time falls between steps.
            const std::int64_t nowNs = clock.elapsedNs();
            trace->addStep(step.index, nowNs - std::exchange(lastNs, nowNs), firstInner);
            if (step.branch)
                trace->branches.push_back({step.branch->first, flags_[step.branch->second]});
        }
        if (context_->observer)
            context_->observer->stepped(step.index);
    }
}

void Segment::extend(Route& route) const {
    std::vector<bool> isTold(
        switchSteps_.empty() ? 0 : flags_.size()); // Switches that share a predicate share its flags.
    for (const std::size_t index : switchSteps_) {
        const Step& step = steps_[index];
        if (step.branch && holds(step.needs) && !isTold[step.branch->second]) {
            isTold[step.branch->second] = true;
            route.push_back({step.branch->first, flags_[step.branch->second]});
        }
    }
}

const TensorView* Segment::output(NodeId output) const {
    const Output& found = outputs_.at(output);
    return holds(found.needs) ? found.view.get() : nullptr;
}

const std::string& Segment::switchBehindDead(NodeId output) const {
    const Output& found = outputs_.at(output);
    const auto unmet =
        std::ranges::find_if(found.needs, [this](std::size_t flag) { return flags_[flag] == 0; });
    return found.deciders.at(unmet - found.needs.begin());
}

PlanMemory Segment::memory() const {
    PlanMemory memory{arena_.size(), scratchpad_.size(), variableBytes_};
    for (const auto& constant : constants_)
        memory.weightBytes += constant->bytes().size();
    for (const auto& loop : loops_)
        memory += loop->memory();
    return memory;
}

} // namespace ty
