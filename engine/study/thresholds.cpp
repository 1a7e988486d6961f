#include "engine/study/thresholds.h"

#include "engine/analysis/control_flow.h"
#include "engine/ir/bypass.h"
#include "engine/ir/routing.h"
#include "engine/ops/builtin.h"
#include "engine/passes/specialise.h"

#include <algorithm>

namespace ty {
namespace {

/// The comparison behind a predicate, past the ports of modules.
const Node* comparisonBehind(const Graph& graph, const Node& switchNode) {
    const Value* value = switchNode.wire(predicatePort);
    while (value && (graph.node(value->node).is("Identity") || graph.node(value->node).is("Not")))
        value = graph.node(value->node).wire(0);
    const Node* node = value ? &graph.node(value->node) : nullptr;
    return node && (node->is("Greater") || node->is("GreaterOrEqual") || node->is("Less") ||
                    node->is("LessOrEqual"))
               ? node
               : nullptr;
}

} // namespace

std::vector<Threshold> thresholdsOf(const Graph& graph) {
    if (graph.nodesOf(own::switchNode).empty())
        return {};
    Graph flat = graph;
    applyBypasses(flat);
    inlineModules(flat);
    const Analysis analysis = analyze(flat, builtinOperators());
    const auto layersBehind = [&](const Node& switchNode, int port) {
        return std::ranges::count_if(flat.nodes(), [&](const Node& node) {
            return builtinOperators().traitsOf(node).multipliesFloats() &&
                   analysis.of(node.id).guard.contains(switchCondition(switchNode, port));
        });
    };
    std::vector<Threshold> thresholds;
    std::set<NodeId> seen;
    for (const NodeId id : analysis.order) {
        const Node& node = flat.node(id);
        const Node* comparison = node.is(own::switchNode) ? comparisonBehind(flat, node) : nullptr;
        if (!comparison || !seen.insert(comparison->id).second)
            continue;
        // The number is typed into the comparison, or comes from a Constant.
        std::vector<Tunable> numbers = tunablesOf(flat, comparison->id);
        for (const Value operand : comparison->wires()) {
            if (flat.node(operand.node).is("Constant"))
                std::ranges::copy_if(tunablesOf(flat, operand.node), std::back_inserter(numbers),
                                     [](const Tunable& number) { return !number.value.empty(); });
        }
        for (Tunable& number : numbers)
            thresholds.push_back(
                {std::move(number), id, layersBehind(node, 0) < layersBehind(node, 1) ? 0 : 1});
    }
    return thresholds;
}

} // namespace ty
