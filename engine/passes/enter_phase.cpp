#include "engine/passes/specialise.h"

namespace ty {

void enterPhase(Graph& graph, const Registry& registry, Phase phase) {
    for (const NodeId id : graph.nodeIds()) {
        if (const auto& rewrite = registry.find(graph.node(id))->enterPhase)
            rewrite(graph, registry, id, phase);
    }
    seedLoops(graph, registry);
}

} // namespace ty
