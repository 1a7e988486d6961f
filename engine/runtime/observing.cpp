// The part of PlanBuilder that shows each node's results to a RunObserver.

#include "engine/runtime/plan_builder.h"

namespace ty {

Tensor ObservedValue::toTensor() const {
    if (!layout)
        return Tensor(view);
    return {view.type, [this](std::byte* target) { layout->copyToRowMajor(view.data, target); }};
}

void PlanBuilder::addObservation(const ProgramNode& node) {
    // The rows that a Switch divides are the results of other nodes, and its own are only lists of them.
    if (node.node->is(own::routeRows))
        return;
    struct Result {
        ObservedValue observed;
        Flags needs;
    };
    // Listing the results as this step's reads keeps their buffers from being reused until the observer has
    // seen them.
    StepDraft step{.kind = "observe", .impl = std::string(builtInImpl)};
    std::vector<Result> results;
    for (int port = 0; port < node.node->outputCount(); ++port) {
        const Value value{node.node->id, port};
        Result& result =
            results.emplace_back(ObservedValue{value}, program_.flagsOf(node.facts->outputGuards[port]));
        if (node.hasOpenResults) {
            step.reads.emplace_back();
        } else {
            const Slot& slot = slotOf(valueOf(value));
            result.observed = {value, {slot.type()}, slot.layout};
            step.reads.emplace_back(slot);
        }
    }
    step.run = [results, id = node.node->id, open = openCrossingsOf(node),
                &running = context_](const KernelBuffers& buffers, std::byte*) {
        std::vector<ObservedValue> live;
        for (std::size_t port = 0; port < results.size(); ++port) {
            if (!running.holds(results[port].needs))
                continue;
            ObservedValue& observed = live.emplace_back(results[port].observed);
            observed.view.data = buffers.inputs[port];
            if (!open.empty())
                observed.view = {*running.values_[open[port]].type, running.values_[open[port]].data};
        }
        if (RunObserver* observer = running.shared_.observer; observer && (results.empty() || !live.empty()))
            observer->computed(id, live);
    };
    addStep(std::move(step));
}

} // namespace ty
