// Before: y = Relu(Dropout(x))      After: y = Relu(x)

#include "engine/ir/topology.h"
#include "engine/passes/passes.h"

namespace ty {

bool removeIdentities(Graph& graph, const Registry& /*registry*/, const Analysis& analysis) {
    const Readers readers(graph);
    std::set<NodeId> removed;
    for (const NodeId id : analysis.order) {
        const Node& node = graph.node(id);
        const bool passesOn = node.is("Identity") || node.is("Dropout");
        if (!passesOn || analysis.of(id).state != NodeState::Valid || node.outputCount() != 1 ||
            node.wiredPorts() != std::vector{0})
            continue;
        for (const Inlet& reader : readers.of({id, 0}))
            graph.connect(reader, node.inputs[0]);
        removed.insert(id);
    }
    graph.remove(removed);
    return !removed.empty();
}

} // namespace ty
