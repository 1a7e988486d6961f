#include "engine/session/sample_runner.h"

#include "engine/backends/cpu/device.h"

#include <algorithm>

namespace ty {
namespace {

class VisitingObserver : public RunObserver {
public:
    explicit VisitingObserver(const SampleRunner::ValueVisitor& visit) : visit_(visit) {}

    void computed(NodeId /*node*/, std::span<const ObservedValue> results) override {
        for (const ObservedValue& result : results) {
            if (visit_ && result.view.type.element == ElementType::F32)
                visit_(result);
        }
    }

private:
    const SampleRunner::ValueVisitor& visit_;
};

} // namespace

Graph withoutProvenance(Graph graph) {
    for (const NodeId id : graph.nodeIds())
        graph.update(id, [](Node& node) { node.standsFor.clear(); });
    return graph;
}

SampleRunner::SampleRunner(Graph graph, SessionOptions options)
    : graph_(withoutProvenance(std::move(graph))), options_(std::move(options)) {
    if (!options_.sharedBackend)
        options_.sharedBackend = cpu::makeBackend();
    options_.keepsSizesOpen = true;
}

const Session& SampleRunner::run(const NamedInputs& inputs, const ValueVisitor& visit) {
    NamedInputs taken;
    InputValues values;
    for (const Node* input : graph_.nodesOf(own::input)) {
        if (const auto given = inputs.find(interfaceName(*input)); given != inputs.end())
            values[input->id] = taken[given->first] =
                given->second.type().isTable() || given->second.type().isNone()
                    ? given->second
                    : adaptedToInput(given->second, *input);
    }
    const auto withValues = [&] {
        InputValues all = session_->feed().samples.front();
        for (auto& [id, tensor] : all)
            tensor = values.contains(id) ? values.at(id) : tensor;
        return all;
    };
    if (!session_ ||
        !std::ranges::equal(taken | std::views::keys, options_.inputs.tensors | std::views::keys) ||
        !session_->accepts(withValues())) {
        options_.inputs = {.tensors = taken};
        session_ = std::make_unique<Session>(graph_, options_);
    }
    VisitingObserver observer(visit);
    session_->inspect(withValues(), observer);
    return *session_;
}

} // namespace ty
