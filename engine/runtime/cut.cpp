#include "engine/runtime/cut.h"

#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

bool hasConcreteResults(const NodeFacts& facts) {
    return facts.state == NodeState::Valid &&
           std::ranges::all_of(facts.outputs,
                               [](const ValueFacts& output) { return isConcrete(output.type); });
}

std::set<NodeId> findHead(const Graph& graph, const Registry& registry, const Analysis& analysis) {
    std::set<NodeId> head;
    std::set<NodeId> concrete;
    for (const NodeId id : analysis.order) {
        const Node& node = graph.node(id);
        // An Output only points at its value, so it can do without the shape.
        const std::set<NodeId>& ready = node.is(own::output) ? head : concrete;
        if (node.parent != topLevel ||
            !std::ranges::all_of(node.wires(), [&](Value value) { return ready.contains(value.node); }))
            continue;
        const bool isOpen = hasOpenResults(graph, registry, analysis, id);
        if (!isOpen && !node.is(own::output) && !hasConcreteResults(analysis.of(id)))
            continue;
        if (!isOpen)
            concrete.insert(id);
        head.insert(id);
        std::ranges::copy(graph.descendantsOf(id), std::inserter(head, head.end()));
    }
    return head;
}

/// Messages and the profile should name the user's node, not the boundary.
Node boundaryNode(std::string op, const Node& producer) {
    return {.name = producer.name,
            .op = std::move(op),
            .domain = std::string(ownDomain),
            .standsFor = {producer.origins().back()}};
}

/// The name of the Switch that makes this node dead, or null if the node is live.
const std::string* findSwitchBehindDead(const Node& node, const std::map<NodeId, std::string>& dead) {
    if (const auto shut = node.gate ? dead.find(node.gate->node) : dead.end(); shut != dead.end())
        return &shut->second;
    const std::string* culprit = nullptr;
    bool hasLiveInput = false;
    for (int port = 0; port < node.inputCount(); ++port) {
        const auto found = node.wire(port) ? dead.find(node.wire(port)->node) : dead.end();
        if (found != dead.end())
            culprit = &found->second;
        else
            hasLiveInput = hasLiveInput || node.hasInput(port);
    }
    return node.joinsBranches() && hasLiveInput ? nullptr : culprit;
}

/// Fusion must not remove a value that crosses the cut, even if the rest needs only its shape.
void unfuseCrossings(Cut& cut) {
    std::set<Value> crossing;
    std::ranges::transform(cut.crossings, std::inserter(crossing, crossing.end()), &Crossing::value);
    for (const NodeId id : cut.head.nodeIds()) {
        const std::optional<NodeId> producer = cut.head.node(id).fusedAfter;
        if (producer && crossing.contains({*producer, 0}))
            cut.head.update(id, [](Node& node) { node.fusedAfter.reset(); });
    }
}

} // namespace

bool hasOpenResults(const Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id) {
    const Node& node = graph.node(id);
    return node.is(own::loop) ? !hasConcreteResults(analysis.of(id))
                              : static_cast<bool>(registry.find(node)->dynamicShapeKernel);
}

Cut cutStaticHead(const Graph& graph, const Analysis& analysis, const Registry& registry) {
    const std::set<NodeId> inHead = findHead(graph, registry, analysis);
    if (inHead.size() == graph.size())
        return {.head = graph};

    Cut cut{graph, graph, {}};
    keepOnly(cut.head, inHead);
    cut.rest.remove(inHead);
    std::map<Value, std::size_t> places; // Indices into cut.crossings.
    for (const NodeId id : cut.rest.nodeIds()) {
        const Node& reader = graph.node(id);
        if (reader.fusedAfter && inHead.contains(*reader.fusedAfter))
            cut.rest.update(id, [](Node& node) { node.fusedAfter.reset(); });
        for (const int port : reader.wiredPorts()) {
            const Value* value = reader.wire(port);
            if (!inHead.contains(value->node))
                continue;
            const auto [place, isNew] = places.emplace(*value, cut.crossings.size());
            if (isNew) {
                Node exit = boundaryNode("Output", graph.node(value->node));
                Node entry = boundaryNode("Input", graph.node(value->node));
                exit.inputs = {*value};
                entry.outputs.resize(1);
                cut.crossings.push_back({*value, cut.head.add(exit), cut.rest.add(entry)});
            }
            Crossing& crossing = cut.crossings[place->second];
            // A value that is constant in the head stays constant in the rest, or each use of it as a size
            // would need another cut.
            const ValueFacts* facts = analysis.factsOf(*value);
            const PortKind kind = kindOfPort(reader, *registry.find(reader), port);
            crossing.decidesShape |=
                kind == PortKind::Setting || kind == PortKind::Position || (facts && facts->constant);
            crossing.isOpen = hasOpenResults(graph, registry, analysis, value->node);
            cut.rest.connect({id, port}, Value{crossing.entry, 0});
        }
    }
    unfuseCrossings(cut);
    cut.rest.removeUnusedWeights();
    return cut;
}

std::string outcomeOf(const std::vector<Crossing>& crossings, const Segment& head) {
    std::string outcome;
    for (const Crossing& crossing : crossings) {
        const TensorView* view = head.output(crossing.exit);
        outcome += view ? '1' : '0';
        if (view && crossing.decidesShape)
            outcome += Tensor(*view).contentHash();
        else if (view && crossing.isOpen)
            outcome += keyOf(view->type) + ';';
    }
    return outcome;
}

Continuation continueAfter(const Cut& cut, const Segment& head) {
    Continuation next{cut.rest, {}};
    const Readers readers(cut.rest);
    std::map<NodeId, std::string> dead;
    std::set<NodeId> removed;
    for (const Crossing& crossing : cut.crossings) {
        const TensorView* view = head.output(crossing.exit);
        if (!view) {
            dead[crossing.entry] = head.switchBehindDead(crossing.exit);
        } else if (crossing.decidesShape) {
            for (const InputRef& reader : readers.of({crossing.entry, 0}))
                next.graph.bind(reader, cut.rest.node(crossing.entry).name, {Tensor(*view)});
            removed.insert(crossing.entry);
        } else {
            fixInputType(next.graph, crossing.entry, view->type);
        }
    }
    for (const NodeId id : topologicalOrder(next.graph)) {
        if (const std::string* culprit = findSwitchBehindDead(next.graph.node(id), dead))
            dead[id] = *culprit;
    }
    for (const auto& [id, culprit] : dead) {
        removed.insert(id);
        if (next.graph.node(id).is(own::output))
            next.deadOutputs[id] = culprit;
    }
    next.graph.remove(removed);
    return next;
}

void fixInputType(Graph& graph, NodeId input, const TensorType& type) {
    graph.update(input, [&](Node& node) { node.fixedType = type; });
}

} // namespace ty
