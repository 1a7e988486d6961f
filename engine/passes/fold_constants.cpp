// Before: y = Add(x, Mul(@a, @b))      After: y = Add(x, @product)

#include "engine/ir/portable_kernel.h"
#include "engine/ir/topology.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {

bool foldConstants(Graph& graph, const Registry& registry, const Analysis& analysis) {
    const Readers readers(graph);
    std::set<NodeId> folded;
    for (const NodeId id : analysis.order) {
        // Producers come first, so a node whose inputs are all constant has no wires left by now.
        const Node& node = graph.node(id);
        const Operator& definition = *registry.find(node);
        if (node.outputs.empty() || !(definition.kernel || definition.openKernel) || definition.isRandom)
            continue;
        // Only the shape of such an input matters, provided that it is always live.
        const auto isSettled = [&](int port) {
            const ValueFacts* facts = analysis.factsOf(*node.wire(port));
            return definition.unreadPorts.contains(port) && facts && isConcrete(facts->type) &&
                   analysis.of(id).guard.empty();
        };
        if (!std::ranges::all_of(node.wiredPorts(), isSettled))
            continue;
        const NodeContext context = contextOf(graph, registry, analysis, id);
        const std::vector<Tensor> results = blaming(node.name, [&] { return evaluate(context); });
        for (int port = 0; port < node.outputCount(); ++port) {
            for (const Inlet& reader : readers.of({id, port}))
                graph.bind(reader, node.name, {results[port]});
        }
        folded.insert(id);
    }
    graph.remove(folded);
    return !folded.empty();
}

} // namespace ty
