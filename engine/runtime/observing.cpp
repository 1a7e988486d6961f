// The part of SegmentBuilder that shows each node's results to a RunObserver.

#include "engine/runtime/segment_builder.h"

namespace ty {

Tensor ObservedValue::toTensor() const {
    if (!layout)
        return Tensor(view);
    return {view.type, [this](std::byte* target) { layout->copyToRowMajor(view.data, target); }};
}

void SegmentBuilder::addObservation(const Node& node) {
    struct Result {
        ObservedValue observed;
        Flags needs;
        std::shared_ptr<TensorView> open;
    };
    // Listing the results as this step's reads keeps their buffers from being reused until the observer has
    // seen them.
    StepDraft step{.kind = "observe", .impl = std::string(builtInImpl)};
    std::vector<Result> results;
    for (int port = 0; port < node.outputCount(); ++port) {
        const Value value{node.id, port};
        Result& result = results.emplace_back(ObservedValue{value}, flagsOf(analysis_.guardOf(value)));
        if (openValues_.contains(value)) {
            result.open = openValues_.at(value);
            step.reads.emplace_back();
        } else {
            const Slot& slot = slots_.at(value);
            result.observed = {value, {slot.type()}, slot.layout};
            step.reads.emplace_back(slot);
        }
    }
    step.bind = [results, id = node.id, segment = segment_.get()](const KernelBuffers& buffers, std::byte*) {
        return [=] {
            std::vector<ObservedValue> live;
            for (std::size_t port = 0; port < results.size(); ++port) {
                if (!segment->holds(results[port].needs))
                    continue;
                ObservedValue& observed = live.emplace_back(results[port].observed);
                observed.view.data = buffers.inputs[port];
                if (results[port].open)
                    observed.view = *results[port].open;
            }
            if (RunObserver* observer = segment->context_->observer;
                observer && (results.empty() || !live.empty()))
                observer->computed(id, live);
        };
    };
    addStep(std::move(step));
}

} // namespace ty
