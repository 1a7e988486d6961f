// Before: y = MaxPool(Relu(x))      After: y = Relu(MaxPool(x))

#include "engine/ir/topology.h"
#include "engine/passes/training.h"

namespace ty {

void poolBeforeRelu(Graph& graph) {
    const Readers readers(graph);
    // Downwards, so that each reader is still where it was when its producer moves.
    for (const NodeId id : topologicalOrder(graph)) {
        const Node& pool = graph.node(id);
        if (!pool.is("MaxPool") || !pool.wire(0) || pool.outputCount() != 1 || pool.gate)
            continue;
        const Value rectified = *pool.wire(0);
        const Node& relu = graph.node(rectified.node);
        if (!relu.is("Relu") || relu.gate || readers.of(rectified) != std::vector{Inlet{id, 0}})
            continue;
        graph.connect({id, 0}, relu.source(0));
        graph.connect({rectified.node, 0}, Value{id, 0});
        for (const Inlet& reader : readers.of({id, 0}))
            graph.connect(reader, rectified);
    }
}

} // namespace ty
