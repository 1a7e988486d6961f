#include "engine/passes/passes.h"
#include "engine/passes/quantised_graph.h"

namespace ty {

// The ports of modules stand between the nodes that the passes for bytes look for. Other graphs lose them
// later.
bool joinQuantised(Graph& graph, const Registry& registry, const Analysis& analysis) {
    return hasQuantisedValues(graph) && removeIdentities(graph, registry, analysis);
}

} // namespace ty
