#include "engine/ir/weights.h"

#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {

const std::string* weightReadAt(const Graph& graph, const Node& node, int port) {
    const Value* wire = node.wire(port);
    return wire && graph.node(wire->node).is(own::input) ? graph.node(wire->node).boundWeight(0)
                                                         : node.boundWeight(port);
}

void setWeightValues(Graph& graph, const std::string& name, const Tensor& values) {
    Weight weight = graph.weights().at(name);
    weight.tensor = values;
    graph.setWeight(std::string(name), std::move(weight));
}

void setWeightRole(Graph& graph, const std::string& name, WeightRole role) {
    Weight weight = graph.weights().at(name);
    weight.role = role;
    weight.doubt.clear();
    graph.setWeight(std::string(name), std::move(weight));
}

void bindInputDefaults(Graph& graph) {
    const Graph original = graph;
    const Readers readers(original);
    for (const Node* input : original.nodesOf(own::input)) {
        const std::vector<InputRef>& inputRefs = readers.of({input->id, 0});
        if (!input->boundWeight(0) || input->attributes.contains("samples") ||
            std::ranges::count(inputRefs, gatePort, &InputRef::port) > 0)
            continue;
        for (const InputRef& inputRef : inputRefs)
            graph.connect(inputRef, input->source(0));
        graph.removeUnread(input->id);
    }
}

bool holdsOneValue(const Tensor& tensor) {
    return std::ranges::all_of(std::views::iota(std::int64_t{0}, tensor.size()),
                               [&](std::int64_t at) { return tensor.at(at) == tensor.at(0); });
}

} // namespace ty
