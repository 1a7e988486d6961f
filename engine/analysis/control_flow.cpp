#include "engine/analysis/control_flow.h"

#include "engine/analysis/exclusion.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

/// The guard of each connected input, by port. A bound tensor is always live.
std::map<int, Guard> guardsOfInputs(const Node& node, const Analysis& analysis) {
    std::map<int, Guard> guards;
    for (int port = 0; port < node.inputCount(); ++port) {
        if (node.hasInput(port))
            guards[port] = node.wire(port) ? analysis.guardOf(*node.wire(port)) : Guard();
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
    // A bound predicate has no Value in the graph, so the Switch's id with port -1 identifies it.
    const Value predicate = switchNode.wire(1) ? *switchNode.wire(1) : Value{switchNode.id, -1};
    return {predicate, port == 1 ? Condition::Kind::IsTrue : Condition::Kind::IsFalse};
}

void assignGuards(const Node& node, const Analysis& analysis, NodeFacts& facts) {
    Guard live;
    if (node.joinsBranches()) {
        std::vector<Guard> inputs;
        for (auto& [port, guard] : guardsOfInputs(node, analysis))
            inputs.push_back(std::move(guard));
        facts.guard = commonGuard(inputs);
        live = unionOfGuards(inputs).value_or(Guard{{{node.id, 0}, Condition::Kind::IsLive}});
    }
    for (int port = gatePort; port < (node.joinsBranches() ? 0 : node.inputCount()); ++port) {
        if (const Value* wire = node.wire(port))
            std::ranges::copy(analysis.guardOf(*wire), std::inserter(facts.guard, facts.guard.end()));
    }
    live.insert(facts.guard.begin(), facts.guard.end());
    facts.outputGuards.assign(node.outputs.size(), live);
    if (node.is(own::switchNode)) {
        for (int port = 0; port < node.outputCount(); ++port)
            facts.outputGuards[port].insert(switchCondition(node, port));
    }
}

bool isRuledOut(const Graph& graph, const Analysis& analysis, const Guard& guard) {
    return std::ranges::any_of(guard, [&](const Condition& condition) {
        if (condition.kind == Condition::Kind::IsLive)
            return false;
        const bool isBound = condition.value.port < 0;
        const ValueFacts* facts = isBound ? nullptr : analysis.factsOf(condition.value);
        const Tensor* predicate = facts && facts->constant ? &*facts->constant : nullptr;
        if (isBound)
            predicate = graph.boundTensor(graph.node(condition.value.node), 1);
        return predicate && predicate->element() == ElementType::Bool && predicate->size() == 1 &&
               (predicate->at(0) != 0) != (condition.kind == Condition::Kind::IsTrue);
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
    if (const std::optional<Value> predicate = findContradiction(guard)) {
        for (const Value& input : node.wires()) {
            if (findContradiction(analysis.guardOf(input)))
                return; // The warning was already given upstream.
        }
        warn(std::format("it never runs, because it needs both ports of {}; join branches with a Merge",
                         deciderOf(graph, node.id, {*predicate}).name));
    } else if (mustGetValue(graph, node) && !guard.empty() &&
               guard.begin()->kind != Condition::Kind::IsLive) {
        warn(std::format("it gets no value when {} takes its other port; join the branches with a Merge",
                         deciderOf(graph, node.id, *guard.begin()).name));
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
    if (condition.kind != Condition::Kind::IsLive) {
        for (const NodeId id : neededBy(graph, {node})) {
            if (const Node& candidate = graph.node(id);
                candidate.is(own::switchNode) && switchCondition(candidate, 0).value == condition.value)
                return candidate;
        }
    }
    return graph.node(condition.value.node);
}

} // namespace ty
