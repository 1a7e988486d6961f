#include "engine/analysis/body_analysis.h"

#include "engine/core/text.h"
#include "engine/ir/bodies.h"

#include <algorithm>

namespace ty {
namespace {

/// The state that a reader of this port inherits.
NodeState stateAt(const Node& node, int port, const Analysis& analysis) {
    if (const Value* value = node.wire(port))
        return std::min(analysis.of(value->node).state, NodeState::Blocked);
    return node.hasInput(port) ? NodeState::Valid : NodeState::Blocked;
}

/// The port's state must be Valid.
ValueFacts factsAt(const Graph& graph, const Node& node, int port, const Analysis& analysis) {
    const Tensor* bound = graph.boundTensor(node, port);
    return bound ? ValueFacts{bound->type(), *bound} : *analysis.factsOf(*node.wire(port));
}

Guard guardAt(const Node& node, int port, const Analysis& analysis) {
    return node.wire(port) ? analysis.guardOf(*node.wire(port)) : Guard();
}

void inferBodyInput(const Graph& graph, const Node& node, const Analysis& analysis, NodeFacts& facts) {
    const Node& parent = graph.node(node.parent);
    const int port = inputRefOf(graph, node).port;
    if (parent.is(own::loop) && port < firstCarriedPort) {
        facts.outputs = {{{port == tripLimitPort ? ElementType::I64 : ElementType::Bool}}};
        return;
    }
    // A Loop runs whole or not at all, so guards in its body start afresh.
    if (parent.is(own::module)) {
        facts.guard = guardAt(parent, port, analysis);
        facts.guard.merge(guardAt(parent, gatePort, analysis));
        facts.outputGuards = {facts.guard};
    }
    facts.state = stateAt(parent, port, analysis);
    if (facts.state != NodeState::Valid)
        return;
    facts.outputs = {factsAt(graph, parent, port, analysis)};
    if (parent.is(own::loop) && port < firstCarriedPort + carriedCount(parent))
        facts.outputs[0] = {facts.outputs[0].type};
}

void checkBodyPorts(const Graph& graph, const Node& node, const Body& body, int firstRequired,
                    int hiddenOutputs) {
    if (node.inputCount() > std::ssize(body.inputs) ||
        node.outputCount() + hiddenOutputs != std::ssize(body.outputs))
        fail("its ports do not match its body, which has {} and {}",
             formatCount(std::ssize(body.inputs), "input"), formatCount(std::ssize(body.outputs), "output"));
    for (int port = firstRequired; port < std::ssize(body.inputs); ++port) {
        if (!node.hasInput(port))
            failAt(port, "{} is not connected", localName(graph, graph.node(body.inputs[port])));
    }
}

NodeState stateOfBody(const Node& node, const Body& body, const Analysis& analysis) {
    NodeState state = NodeState::Valid;
    for (const int port : node.wiredPorts())
        state = std::max(state, stateAt(node, port, analysis));
    for (const NodeId output : body.outputs)
        state = std::max(state, std::min(analysis.of(output).state, NodeState::Blocked));
    return state;
}

void inferModule(const Graph& graph, const Node& node, const Analysis& analysis, NodeFacts& facts) {
    const Body body = bodyOf(graph, node.id);
    checkBodyPorts(graph, node, body, 0, 0);
    // A Module is inlined, so a dead input stops only the nodes that read it.
    const Guard gate = guardAt(node, gatePort, analysis);
    facts.state = stateOfBody(node, body, analysis);
    for (int port = 0; port < node.outputCount(); ++port) {
        facts.outputGuards[port] = analysis.of(body.outputs[port]).guard;
        facts.outputGuards[port].insert(gate.begin(), gate.end());
        if (facts.state == NodeState::Valid)
            facts.outputs.push_back(factsAt(graph, graph.node(body.outputs[port]), 0, analysis));
    }
    facts.guard = commonGuard(facts.outputGuards);
}

/// Checks the trip limit and the two conditions. Each is checked as soon as its own type is known, because a
/// run reads them even when the rest of the Loop is deferred.
void checkLoopControls(const Graph& graph, const Node& loop, const Node& continueOutput,
                       const Analysis& analysis) {
    const auto wrongTypeAt = [&](const Node& node, int port,
                                 ElementType element) -> std::optional<std::string> {
        if (stateAt(node, port, analysis) != NodeState::Valid)
            return std::nullopt;
        const TensorType type = factsAt(graph, node, port, analysis).type;
        return type.element == element && !product(type.shape).conflictsWith(1)
                   ? std::nullopt
                   : std::optional(toString(type));
    };
    if (const auto type = wrongTypeAt(loop, tripLimitPort, ElementType::I64))
        failAt(tripLimitPort, "the trip limit must be one i64, not {}", *type);
    if (const auto type = wrongTypeAt(loop, loopConditionPort, ElementType::Bool))
        failAt(loopConditionPort, "the condition must be one bool, not {}", *type);
    if (const auto type = wrongTypeAt(continueOutput, 0, ElementType::Bool))
        fail("{} says whether to go on, so it must be one bool, not {}", continueOutput.name, *type);
}

/// Empty when a carried value changes its shape, so that only a run can tell.
std::optional<std::vector<ValueFacts>> loopResults(const Graph& graph, const Node& loop, const Body& body,
                                                   const Analysis& analysis) {
    std::vector<ValueFacts> results;
    bool keepsShapes = true;
    for (int port = 0; port < loop.outputCount(); ++port) {
        const Node& output = graph.node(body.outputs[port + 1]);
        TensorType type = factsAt(graph, output, 0, analysis).type;
        if (port < carriedCount(loop)) {
            const TensorType start = factsAt(graph, loop, firstCarriedPort + port, analysis).type;
            if (start.element != type.element && !start.isNone() && !type.isNone())
                failAt(firstCarriedPort + port, "{} starts as {}, but {} passes on {}",
                       graph.node(body.inputs[firstCarriedPort + port]).name, toString(start), output.name,
                       toString(type));
            keepsShapes = keepsShapes && start == type;
        } else if (type.isTable()) {
            fail("{} is a table, which can be carried but not collected from each iteration", output.name);
        } else {
            type.shape.insert(type.shape.begin(), Dim());
        }
        results.push_back({type});
    }
    return keepsShapes ? std::optional(results) : std::nullopt;
}

void inferLoop(const Graph& graph, const Node& node, const Analysis& analysis, NodeFacts& facts) {
    const Body body = bodyOf(graph, node.id);
    const int carried = carriedCount(node);
    if (carried < 0 || std::ssize(body.inputs) < firstCarriedPort + carried ||
        std::ssize(body.outputs) < 1 + carried)
        fail("to carry {}, its body needs {} inputs and {} outputs, but has {} and {}",
             formatCount(carried, "value"), firstCarriedPort + carried, 1 + carried, body.inputs.size(),
             body.outputs.size());
    checkBodyPorts(graph, node, body, firstCarriedPort, 1);
    checkLoopControls(graph, node, graph.node(body.outputs[0]), analysis);
    facts.state = stateOfBody(node, body, analysis);
    if (facts.state != NodeState::Valid)
        return;
    if (auto results = loopResults(graph, node, body, analysis))
        facts.outputs = std::move(*results);
    else
        facts.state = NodeState::Deferred;
}

} // namespace

bool crossesBoundary(const Node& node) { return node.hasBody() || node.is(own::bodyInput); }

void inferAcrossBoundary(const Graph& graph, const Node& node, Analysis& analysis) {
    NodeFacts& facts = analysis.nodes.at(node.id);
    if (node.is(own::module))
        inferModule(graph, node, analysis, facts);
    else if (node.is(own::loop))
        inferLoop(graph, node, analysis, facts);
    else
        inferBodyInput(graph, node, analysis, facts);
}

int carriedCount(const Node& loop) {
    const auto* count = attributeOf<std::int64_t>(loop, "carried");
    return count ? static_cast<int>(std::clamp<std::int64_t>(*count, -1, maxTableEntries)) : 0;
}

} // namespace ty
