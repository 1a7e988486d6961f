// Before: y = Relu(Add(Conv(x), skip))      After: the same nodes, marked to run as one primitive
//
// The graph stays valid as it is, so a back end that cannot run a chain at once runs it in parts.

#include "engine/ir/topology.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

/// The longest useful chain is a head, a residual and an activation.
bool mayFollow(const Node& follower, const Node& producer) {
    const bool isLayer = producer.is("Conv") || producer.is("Gemm");
    if (follower.is("Add"))
        return isLayer;
    return follower.is("Relu") &&
           (isLayer || producer.is("BatchNormalization") || producer.is("Add") || producer.is("Mul"));
}

bool keepsShape(const NodeContext& context) {
    return context.node().inputCount() == 1 ||
           (isConcrete(context.shape(0)) && context.shape(0) == context.shape(1));
}

} // namespace

bool fusePostOps(Graph& graph, const Registry& registry, const Analysis& analysis) {
    const Readers readers(graph);
    bool changed = false;
    for (const NodeId id : analysis.order) {
        const Node& node = graph.node(id);
        if (analysis.of(id).state != NodeState::Valid)
            continue;
        std::vector<Value> candidates = node.wires();
        std::erase_if(candidates, [&](Value value) {
            return !mayFollow(node, graph.node(value.node)) || readers.of(value).size() != 1 ||
                   analysis.of(value.node).guard != analysis.of(id).guard;
        });
        if (candidates.empty() || !keepsShape(contextOf(graph, registry, analysis, id)))
            continue;
        // The chain runs where its last node stood, so the later producer moves least.
        graph.update(id, [&](Node& follower) { follower.fusedAfter = std::ranges::max(candidates).node; });
        changed = true;
    }
    return changed;
}

} // namespace ty
