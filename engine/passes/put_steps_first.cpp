// Before: y, h = LSTM(x, h0), with the batch first
// After:  y', h' = LSTM(Transpose(x), Transpose(h0));  y = Transpose(y');  h = Transpose(h')
//
// The fast kernels take only this form, and so does ONNX Runtime.

#include "engine/ir/topology.h"
#include "engine/ops/recurrent.h"
#include "engine/passes/passes.h"

namespace ty {
namespace {

bool isBatchFirstRecurrence(const Node& node) {
    const auto* layout = attributeOf<std::int64_t>(node, "layout");
    return layout && *layout != 0 && ops::isRecurrent(node);
}

void transposeAround(Graph& graph, const Registry& registry, const Node& layer) {
    const Integers swap{1, 0, 2};
    const auto transposed = [&](const Source& source, const Integers& order) {
        return addHelper(graph, layer, registry.get("Transpose"), {source}, {{"perm", order}});
    };
    for (const int port : {0, ops::RecurrentPort::firstHidden, ops::RecurrentPort::firstCell}) {
        if (layer.hasInput(port))
            graph.connect({layer.id, port}, transposed(layer.source(port), swap));
    }
    const Readers readers(graph);
    for (int port = 0; port < layer.outputCount(); ++port) {
        const Value result{layer.id, port};
        if (readers.of(result).empty())
            continue;
        const Value restored = transposed(result, port == 0 ? Integers{2, 0, 1, 3} : swap);
        graph.update(restored.node, [&](Node& node) { node.outputs = {layer.outputs[port]}; });
        graph.update(layer.id, [&](Node& node) { node.outputs[port].clear(); });
        for (const Inlet& reader : readers.of(result))
            graph.connect(reader, restored);
    }
    graph.update(layer.id, [](Node& node) { node.attributes.erase("layout"); });
}

} // namespace

bool putStepsFirst(Graph& graph, const Registry& registry, const Analysis& analysis) {
    bool changed = false;
    for (const NodeId id : analysis.order) {
        if (isBatchFirstRecurrence(graph.node(id)) && !graph.node(id).feedsBackward) {
            transposeAround(graph, registry, Node(graph.node(id)));
            changed = true;
        }
    }
    return changed;
}

} // namespace ty
