// Before: y = Add(x, Mul(@a, @b))      After: y = Add(x, @product)

#include "engine/ir/portable_kernel.h"
#include "engine/ir/topology.h"
#include "engine/passes/passes.h"

namespace ty {

bool foldConstants(Graph& graph, const Registry& registry, const Analysis& analysis) {
    const Readers readers(graph);
    std::set<NodeId> folded;
    for (const NodeId id : analysis.order) {
        // Producers come first, so a node whose inputs are all constant has no wires left by now.
        const Node& node = graph.node(id);
        if (!node.wires().empty() || node.outputs.empty() || !registry.find(node)->kernel)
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
