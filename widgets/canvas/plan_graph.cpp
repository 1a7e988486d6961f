#include "widgets/canvas/plan_graph.h"

#include "engine/ir/bodies.h"

#include <algorithm>

namespace ty::ui {
namespace {

/// The nodes whose values `node` reads, following wires into modules and out of bodies.
std::vector<NodeId> producersOf(const Graph& model, const Node& node) {
    std::vector<NodeId> producers;
    for (const Value value : node.wires()) {
        const Node* inner = model.node(value.node).is(own::module) ? bodyOutputOf(model, value) : nullptr;
        producers.push_back(inner ? inner->id : value.node);
    }
    if (node.is(own::bodyInput)) {
        if (const Value* outer = model.node(node.parent).wire(inputRefOf(model, node).port))
            producers.push_back(outer->node);
    }
    return producers;
}

/// The nearest steps upstream of `step`. The search passes through nodes that have no step, such as reshapes.
std::set<std::int64_t> nearestStepsAbove(const StepInfo& step, const Graph& model,
                                         const std::map<NodeId, std::int64_t>& latestStepOf) {
    std::set<std::int64_t> found;
    std::set<NodeId> seen(step.nodes.begin(), step.nodes.end());
    for (std::vector<NodeId> open = step.nodes; !open.empty();) {
        const Node& node = model.node(open.back());
        open.pop_back();
        for (const NodeId producer : producersOf(model, node)) {
            if (!seen.insert(producer).second)
                continue;
            if (const auto above = latestStepOf.find(producer); above != latestStepOf.end())
                found.insert(above->second);
            else
                open.push_back(producer);
        }
    }
    return found;
}

} // namespace

Graph graphOfSteps(const std::vector<StepInfo>& steps, const Graph& model) {
    Graph graph;
    std::map<NodeId, std::int64_t> latestStepOf;
    for (std::int64_t index = 0; index < std::ssize(steps); ++index) {
        const StepInfo& step = steps[index];
        Node node{.id = nodeOfStep(index), .name = std::to_string(index), .op = "Step"};
        node.outputs.resize(std::max<std::size_t>(step.results.size(), 1));
        for (const StepSource& source : step.sources)
            node.inputs.emplace_back(Value{nodeOfStep(source.step), static_cast<int>(source.result)});
        if (step.sources.empty() && !step.isBackward()) {
            for (const std::int64_t above : nearestStepsAbove(step, model, latestStepOf))
                node.inputs.emplace_back(Value{nodeOfStep(above), 0});
        }
        if (node.inputs.empty()) {
            node.op = "Input"; // The layout would take a node without inputs for a constant.
            node.domain = ownDomain;
        }
        graph.put(std::move(node));
        if (!step.isBackward() && !step.isReorder()) {
            for (const NodeId id : step.nodes)
                latestStepOf[id] = index;
        }
    }
    return graph;
}

} // namespace ty::ui
