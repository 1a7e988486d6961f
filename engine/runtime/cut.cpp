#include "engine/runtime/cut.h"

#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

std::set<NodeId> findStaticNodes(const Graph& graph, const Analysis& analysis) {
    std::set<NodeId> found;
    for (const NodeId id : analysis.order) {
        const NodeFacts& facts = analysis.of(id);
        if (facts.state == NodeState::Valid &&
            std::ranges::all_of(facts.outputs,
                                [](const ValueFacts& output) { return isConcrete(output.type.shape); }) &&
            std::ranges::all_of(graph.node(id).wires(),
                                [&](Value value) { return found.contains(value.node); }))
            found.insert(id);
    }
    return found;
}

/// Messages and the profile should name the user's node, not the boundary.
Node boundaryNode(std::string op, const Node& producer) {
    return {.name = producer.name,
            .op = std::move(op),
            .domain = std::string(ownDomain),
            .standsFor = {producer.origins().back()}};
}

/// The Switch to blame for a node being dead, if it is.
const std::string* findCulprit(const Node& node, const std::map<NodeId, std::string>& dead) {
    const std::string* culprit = nullptr;
    bool hasLiveInput = false;
    for (int port = 0; port < node.inputCount(); ++port) {
        const auto found = node.wire(port) ? dead.find(node.wire(port)->node) : dead.end();
        if (found != dead.end())
            culprit = &found->second;
        else
            hasLiveInput = hasLiveInput || node.hasInput(port);
    }
    return node.is("Merge") && hasLiveInput ? nullptr : culprit;
}

} // namespace

Cut cutStaticHead(const Graph& graph, const Analysis& analysis, const Registry& registry) {
    const std::set<NodeId> inHead = findStaticNodes(graph, analysis);
    if (inHead.size() == graph.size())
        return {.head = graph};

    Cut cut{graph, graph, {}};
    keepOnly(cut.head, inHead);
    cut.rest.remove(inHead);
    for (const NodeId id : cut.rest.nodeIds()) {
        const Node& reader = graph.node(id);
        if (reader.fusedAfter && inHead.contains(*reader.fusedAfter))
            cut.rest.update(id, [](Node& node) { node.fusedAfter.reset(); });
        for (int port = 0; port < reader.inputCount(); ++port) {
            const Value* value = reader.wire(port);
            if (!value || !inHead.contains(value->node))
                continue;
            auto crossing = std::ranges::find(cut.crossings, *value, &Crossing::value);
            if (crossing == cut.crossings.end()) {
                Node exit = boundaryNode("Output", graph.node(value->node));
                Node entry = boundaryNode("Input", graph.node(value->node));
                exit.inputs = {*value};
                entry.outputs.resize(1);
                crossing = cut.crossings.insert(crossing, {*value, cut.head.add(exit), cut.rest.add(entry)});
            }
            crossing->decidesShape |= registry.find(reader)->inputPort(port)->kind == PortKind::Setting;
            cut.rest.connect({id, port}, Value{crossing->entry, 0});
        }
    }
    cut.rest.removeUnusedWeights();
    return cut;
}

std::string outcomeOf(const std::vector<Crossing>& crossings, const Segment& head) {
    std::string outcome;
    for (const Crossing& crossing : crossings) {
        const OutputView* view = head.output(crossing.exit);
        outcome += view ? '1' : '0';
        if (view && crossing.decidesShape)
            outcome += asText(view->bytes);
    }
    return outcome;
}

Continuation continueAfter(const Cut& cut, const Segment& head) {
    Continuation next{cut.rest, {}};
    const Readers readers(cut.rest);
    std::map<NodeId, std::string> dead;
    std::set<NodeId> removed;
    for (const Crossing& crossing : cut.crossings) {
        const OutputView* view = head.output(crossing.exit);
        if (!view) {
            dead[crossing.entry] = head.culpritOf(crossing.exit);
        } else if (crossing.decidesShape) {
            for (const Inlet& reader : readers.of({crossing.entry, 0}))
                next.graph.bind(reader, cut.rest.node(crossing.entry).name, {view->copy()});
            removed.insert(crossing.entry);
        } else {
            fixInputType(next.graph, crossing.entry, {view->element, toShape(view->extents)});
        }
    }
    for (const NodeId id : topologicalOrder(next.graph)) {
        if (const std::string* culprit = findCulprit(next.graph.node(id), dead))
            dead[id] = *culprit;
    }
    for (const auto& [id, culprit] : dead) {
        removed.insert(id);
        if (next.graph.node(id).is("Output"))
            next.deadOutputs[id] = culprit;
    }
    next.graph.remove(removed);
    return next;
}

void fixInputType(Graph& graph, NodeId input, const TensorType& type) {
    graph.update(input, [&](Node& node) {
        node.attributes.insert_or_assign("type", std::string(nameOf(type.element)));
        node.attributes.insert_or_assign("shape", type.shape);
    });
}

} // namespace ty
