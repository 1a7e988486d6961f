#include "engine/analysis/control_flow.h"

#include "engine/analysis/exclusion.h"
#include "engine/ir/routing.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

/// The guard of each connected input, by port. A part of a JoinRows needs all its ports, and goes by the
/// first.
std::map<int, Guard> guardsOfInputs(const Node& node, const Analysis& analysis) {
    const int together = node.is(own::joinRows) ? portsOfRowPart : 1;
    std::map<int, Guard> guards;
    for (int port = 0; port < node.inputCount(); ++port) {
        if (node.hasInput(port))
            guards[port - port % together].merge(guardOfSource(analysis, node.source(port)));
    }
    return guards;
}

bool mustGetValue(const Graph& graph, const Node& node) {
    return node.is(own::output) || (node.is(own::bodyOutput) && graph.node(node.parent).is(own::loop));
}

/// Comparing all pairs of a Merge's inputs would take quadratic time, so each is compared with this many
/// others. A run still stops at any two that are live together.
constexpr int mostPartners = 32;

/// The first two ports whose guards `isWanted` accepts.
template <class IsWanted>
std::optional<std::pair<int, int>> findPair(const std::map<int, Guard>& guards, const IsWanted& isWanted) {
    for (auto first = guards.begin(); first != guards.end(); ++first) {
        auto second = std::next(first);
        for (int tried = 0; second != guards.end() && tried < mostPartners; ++second, ++tried) {
            if (isWanted(first->second, second->second))
                return std::pair(first->first, second->first);
        }
    }
    return std::nullopt;
}

/// Two ports, the second of which is live whenever the first is.
std::optional<std::pair<int, int>> findClash(const std::map<int, Guard>& guards) {
    const auto isImplied = [](const Guard& guard, const Guard& other) {
        return implies(guard, other) && !findContradiction(guard);
    };
    if (const auto pair = findPair(guards, isImplied))
        return pair;
    const auto reversed =
        findPair(guards, [&](const Guard& other, const Guard& guard) { return isImplied(guard, other); });
    return reversed ? std::optional(std::pair(reversed->second, reversed->first)) : std::nullopt;
}

/// Two ports that are not known to be mutually exclusive.
std::optional<std::pair<int, int>> findOverlap(const Graph& graph, const Analysis& analysis,
                                               const std::map<int, Guard>& guards) {
    return findPair(guards,
                    [&](const Guard& a, const Guard& b) { return canCoincide(graph, analysis, a, b); });
}

} // namespace

Condition switchCondition(const Node& switchNode, int port) {
    using enum Condition::Kind;
    const bool isWeighted = switchNode.hasInput(switchWeightsPort);
    const Value* wire = switchNode.wire(predicatePort);
    return {wire && !isWeighted ? *wire : Value{switchNode.id, -1}, port,
            isWeighted                   ? Weighted
            : choosesByIndex(switchNode) ? Index
                                         : Truth,
            switchNode.outputCount()};
}

Source predicateOf(const Graph& graph, const Condition& condition) {
    return condition.value.port < 0 ? graph.node(condition.value.node).source(predicatePort)
                                    : condition.value;
}

const TensorType* typeOfSource(const Graph& graph, const Analysis& analysis, const Source& source) {
    if (const auto* binding = std::get_if<Binding>(&source))
        return &graph.weights().at(binding->weight).tensor.type();
    const auto* value = std::get_if<Value>(&source);
    const ValueFacts* facts = value ? analysis.factsOf(*value) : nullptr;
    return facts ? &facts->type : nullptr;
}

Guard guardOfSource(const Analysis& analysis, const Source& source) {
    const auto* value = std::get_if<Value>(&source);
    return value ? analysis.guardOf(*value) : Guard();
}

int rowAxesOf(const Shape& predicate, Condition::Kind kind) {
    auto axes = static_cast<int>(predicate.size());
    if (kind == Condition::Kind::Weighted)
        return std::max(axes - 1, 0);
    // ONNX's If often gets a condition of unknown size, which is one value in every run.
    if (!isExact(predicate) &&
        std::ranges::none_of(predicate, [](const Dim& dim) { return dim.conflictsWith(1); }))
        return 0;
    while (axes > 0 && predicate[axes - 1] == Dim(1))
        --axes;
    return axes;
}

void assignGuards(const Graph& graph, const Node& node, const Analysis& analysis, NodeFacts& facts) {
    Guard live;
    if (node.joinsBranches()) {
        std::vector<Guard> inputs;
        for (auto& [port, guard] : guardsOfInputs(node, analysis))
            inputs.push_back(std::move(guard));
        facts.guard = commonGuard(inputs);
        live = unionOfGuards(inputs).value_or(Guard{Condition::isLive(node.id)});
    }
    for (int port = gatePort; port < (node.joinsBranches() ? 0 : node.inputCount()); ++port) {
        if (const Value* wire = node.wire(port))
            std::ranges::copy(analysis.guardOf(*wire), std::inserter(facts.guard, facts.guard.end()));
    }
    live.insert(facts.guard.begin(), facts.guard.end());
    facts.outputGuards.assign(node.outputs.size(), live);
    if (!node.opensBranches())
        return;
    Condition chosen = switchCondition(node, 0);
    // A RouteRows has divided the rows already, so its conditions say only that a port has some.
    if (const TensorType* predicate =
            node.is(own::switchNode) ? typeOfSource(graph, analysis, node.source(predicatePort)) : nullptr)
        chosen.rowAxes = rowAxesOf(predicate->shape, chosen.kind);
    for (int port = 0; port < node.outputCount(); ++port)
        facts.outputGuards[port].insert(chosen.forPort(port));
}

bool isRuledOut(const Graph& graph, const Analysis& analysis, const Guard& guard) {
    return std::ranges::any_of(guard, [&](const Condition& condition) {
        if (!condition.isOfSwitch())
            return false;
        const Source source = predicateOf(graph, condition);
        const auto* value = std::get_if<Value>(&source);
        const ValueFacts* facts = value ? analysis.factsOf(*value) : nullptr;
        const Tensor* predicate = facts && facts->constant ? &*facts->constant : nullptr;
        if (!value)
            predicate = graph.boundTensor(graph.node(condition.value.node), predicatePort);
        return predicate && isNumber(predicate->element()) && predicate->size() == 1 &&
               predicate->at(0) != condition.port;
    });
}

void checkControlFlow(const Graph& graph, const Node& node, Analysis& analysis) {
    const auto warn = [&](std::string message) {
        analysis.diagnostics.push_back({Severity::Warning, node.id, std::nullopt, std::move(message)});
    };
    if (node.is(own::merge)) {
        const std::map<int, Guard> inputs = guardsOfInputs(node, analysis);
        if (const auto clash = findClash(inputs)) {
            const auto [first, second] = *clash;
            if (inputs.at(first).empty())
                throw PortError(second, describeMergeConflict(sourceName(graph, node, first),
                                                              sourceName(graph, node, second)));
            warn(std::format("{} is live whenever {} is, and a run stops at two live inputs",
                             sourceName(graph, node, second), sourceName(graph, node, first)));
        } else if (const auto overlap = findOverlap(graph, analysis, inputs)) {
            warn(std::format("{} and {} may be live together, and a run stops at two live inputs",
                             sourceName(graph, node, overlap->first),
                             sourceName(graph, node, overlap->second)));
        }
    }

    const Guard& guard = analysis.of(node.id).guard;
    if (const std::optional<Condition> clash = findContradiction(guard)) {
        for (const Value& input : node.wires()) {
            if (findContradiction(analysis.guardOf(input)))
                return; // The warning was already given upstream.
        }
        const std::string& decider = deciderOf(graph, node.id, *clash).name;
        if (clash->kind == Condition::Kind::Weighted)
            fail("it reads two ports of {}, which hold different rows; join them with a Merge", decider);
        warn(std::format("it never runs, because it needs {} ports of {}; join branches with a Merge",
                         clash->portCount == 2 ? "both" : "two", decider));
    } else if (const auto decided = std::ranges::find_if(guard, &Condition::isOfSwitch);
               mustGetValue(graph, node) && decided != guard.end()) {
        const std::string& decider = deciderOf(graph, node.id, *decided).name;
        warn(
            decided->dividesRows()
                ? std::format("it gets only the rows that {} sends this way; join the branches with a Merge",
                              decider)
                : std::format("it gets no value when {} takes its other port; join the branches with a Merge",
                              decider));
    }
}

std::string describeMergeConflict(const std::string& first, const std::string& second) {
    return std::format(
        "{} and {} are both live, but a Merge takes one live input; feed it from opposite ports of a Switch",
        first, second);
}

std::string sourceName(const Graph& graph, const Node& node, int port) {
    const Value* value = node.wire(port);
    return value ? graph.node(value->node).name : *node.boundWeight(port);
}

const Node& deciderOf(const Graph& graph, NodeId node, const Condition& condition) {
    if (condition.isOfSwitch()) {
        for (const NodeId id : neededBy(graph, {node})) {
            if (const Node& candidate = graph.node(id);
                candidate.opensBranches() && switchCondition(candidate, 0).value == condition.value)
                return candidate;
        }
    }
    return graph.node(condition.value.node);
}

} // namespace ty
