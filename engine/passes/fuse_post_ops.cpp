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
    const bool isLayer = producer.is("Conv") || producer.is("Gemm") || producer.is("MatMul");
    if (follower.is("Add") || (follower.is("Sum") && follower.inputCount() == 2))
        return isLayer;
    if (producer.is("MaxPool"))
        return follower.is("Relu") && producer.feedsBackward && producer.outputCount() == 1;
    constexpr std::array activations{"Relu",    "Clip", "LeakyRelu",   "Elu",       "Gelu",
                                     "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Mish"};
    return std::ranges::any_of(activations, [&](const char* op) { return follower.is(op); }) &&
           (isLayer || producer.is("ConvTranspose") || producer.is("BatchNormalization") ||
            producer.is("Add") || producer.is("Sum") || producer.is("Mul"));
}

bool keepsShape(const NodeContext& context) {
    if (context.node().is("Clip"))
        return context.node().wiredPorts() == std::vector{0};
    return context.node().inputCount() == 1 ||
           (isConcrete(context.shape(0)) && context.shape(0) == context.shape(1));
}

/// A reader that wants only its shape does not mind if it never exists.
bool isReadOnce(const Graph& graph, const Readers& readers, Value value) {
    return std::ranges::count_if(readers.of(value), [&](const Inlet& reader) {
               return !graph.node(reader.node).unreadPorts.contains(reader.port);
           }) == 1;
}

} // namespace

bool fusePostOps(Graph& graph, const Registry& registry, const Analysis& analysis) {
    const Readers readers(graph);
    bool changed = false;
    for (const NodeId id : analysis.order) {
        const Node& node = graph.node(id);
        if (analysis.of(id).state != NodeState::Valid || node.gate)
            continue;
        std::vector<Value> candidates = node.wires();
        std::erase_if(candidates, [&](Value value) {
            return !mayFollow(node, graph.node(value.node)) || !isReadOnce(graph, readers, value) ||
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
