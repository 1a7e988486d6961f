#include "engine/io/onnx/export/branches.h"

#include "engine/analysis/control_flow.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {

BranchLogic::BranchLogic(const Graph& graph, const TypeOutline& outline) : graph_(graph), outline_(outline) {
    guards_.order = topologicalOrder(graph);
    for (const NodeId id : guards_.order)
        assignGuards(graph, graph.node(id), guards_, guards_.nodes[id]);
}

Guard BranchLogic::guardOf(const Source& source) const {
    const auto* value = std::get_if<Value>(&source);
    return value ? guards_.guardOf(*value) : Guard();
}

const Guard& BranchLogic::guardOf(NodeId id) const {
    return graph_.node(id).is(own::merge) ? guards_.guardOf({id, 0}) : guards_.of(id).guard;
}

std::optional<bool> BranchLogic::holds(const Condition& condition, const Guard& known) const {
    if (known.contains(condition))
        return true;
    const Node& node = graph_.node(condition.value.node);
    if (!condition.isOfSwitch()) {
        std::optional<bool> isLive = false;
        for (int port = 0; port < node.inputCount() && isLive != true; ++port) {
            if (const std::optional<bool> input =
                    node.hasInput(port) ? holds(guardOf(node.source(port)), known) : false;
                input != false)
                isLive = input;
        }
        return isLive;
    }
    if (known.contains(condition.forPort(1 - condition.port)))
        return false;
    const Tensor* fixed =
        condition.value.port < 0 ? graph_.boundTensor(node, 1) : outline_.constant(condition.value);
    return fixed && fixed->size() == 1 ? std::optional(fixed->at(0) == condition.port) : std::nullopt;
}

std::optional<bool> BranchLogic::holds(const Guard& guard, const Guard& known) const {
    if (findContradiction(guard))
        return false;
    std::optional<bool> all = true;
    for (const Condition& condition : guard) {
        const std::optional<bool> one = holds(condition, known);
        if (one == false)
            return false;
        if (!one)
            all.reset();
    }
    return all;
}

std::vector<int> BranchLogic::possibleInputs(const Node& merge, const Guard& known) const {
    std::vector<int> ports;
    for (int port = 0; port < merge.inputCount(); ++port) {
        const std::optional<bool> isLive =
            merge.hasInput(port) ? holds(guardOf(merge.source(port)), known) : false;
        if (isLive == true)
            return {port};
        if (!isLive)
            ports.push_back(port);
    }
    return ports;
}

/// The next predicate to branch on in order to decide `guard`. An If can test a predicate only where the
/// predicate is live, so the predicate's own guard is decided first.
Value BranchLogic::nextPredicate(const Guard& guard, const Guard& known) const {
    const Condition& open =
        *std::ranges::find_if(guard, [&](const Condition& one) { return !holds(one, known); });
    if (!open.isOfSwitch()) {
        const Node& merge = graph_.node(open.value.node);
        return nextPredicate(guardOf(merge.source(possibleInputs(merge, known).at(0))), known);
    }
    const Guard& own = guards_.guardOf(open.value);
    return holds(own, known) ? open.value : nextPredicate(own, known);
}

BranchLogic::Choice BranchLogic::choose(const Node& merge, Guard& known) const {
    for (;;) {
        const std::vector<int> ports = possibleInputs(merge, known);
        if (ports.empty())
            throw NodeError(merge.id, std::format("{}: none of its inputs is live in inference", merge.name));
        if (ports.size() == 1)
            return ports[0];
        // Branching on the predicate that most inputs depend on gives the shallowest Ifs, and repeats no
        // node.
        std::map<Value, std::ptrdiff_t> votes;
        for (const int port : ports)
            votes[nextPredicate(guardOf(merge.source(port)), known)] = 0;
        for (const int port : ports) {
            for (const Condition& condition : guardOf(merge.source(port))) {
                if (votes.contains(condition.value))
                    ++votes[condition.value];
            }
        }
        const Value predicate =
            std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
        const auto isDeadEnd = [&](int answer) {
            Guard answered = known;
            answered.insert({predicate, answer});
            return possibleInputs(merge, answered).empty();
        };
        if (isDeadEnd(0))
            known.insert({predicate, 1});
        else if (isDeadEnd(1))
            known.insert({predicate, 0});
        else
            return predicate;
    }
}

} // namespace ty
