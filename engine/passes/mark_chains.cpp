// Before: y = Relu(Add(Conv(x), skip))      After: the same nodes, marked as a chain that may run as one step
//
// The graph stays valid as it is, so a back end that cannot run a chain at once runs it in parts.

#include "engine/ir/topology.h"
#include "engine/ops/narrow_layer.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

/// A back end is offered every start of a chain, which would take quadratic time for a long one.
constexpr int longestChain = 12;

/// Of the chain that ends in a node.
struct ChainSoFar {
    NodeId head{};
    int length = 1;
};

bool isElementwise(const NodeContext& context) {
    const Node& node = context.node();
    const std::string& kind = context.definition().stepKind;
    const bool isPair =
        node.inputCount() == 2 && (kind == "binary" || node.is("Sum") || node.is("Max") || node.is("Min"));
    return node.outputCount() == 1 && (isPair || kind == "eltwise" || node.is("Relu") || node.is("Clip"));
}

bool mayFinishSums(const NodeContext& follower, int port) {
    constexpr std::array retypings{"Cast", "QuantizeLinear", "DequantizeLinear", "AddDequantised"};
    if (std::ranges::count(retypings, follower.node().op) > 0)
        return port == 0;
    return isElementwise(follower) && follower.type(port) == follower.outputTypes()[0];
}

bool mayFollow(const NodeContext& follower, int port, const NodeContext& producer, const NodeContext& first) {
    const Node& head = first.node();
    const Node& node = follower.node();
    const Node& before = producer.node();
    if (before.outputCount() != 1 || !isConcrete(follower.type(port)))
        return false;
    if (isNarrowLayer(first))
        return mayFinishSums(follower, port);
    if (before.is("MaxPool"))
        return node.is("Relu") && before.feedsBackward;
    const bool isInChain = before.fusedAfter.has_value();
    const bool isProduct = head.is("MatMul") || head.is("Gemm");
    if (isElementwise(follower)) {
        const bool leads =
            isProduct || head.is("Conv") || head.is("ConvTranspose") || head.op.ends_with("Normalization");
        return (leads || isElementwise(producer)) && follower.type(port) == follower.outputTypes()[0] &&
               (!node.is("Clip") || node.wiredPorts() == std::vector{0});
    }
    if (port != 0 || node.outputCount() != 1)
        return false;
    if (node.is("Conv"))
        return head.is("Conv") && follower.integer("group") > 1;
    if (node.is("MatMul"))
        return isInChain && (before.is("Softmax") || before.is("NanToZero"));
    return node.is("Softmax") ? head.is("MatMul") : isProduct && follower.definition().isView;
}

/// A port that is marked as unread does not mind if the value never exists.
bool isReadOnce(const Graph& graph, const Readers& readers, Value value) {
    auto reading = readers.of(value) | std::views::filter([&](const Inlet& reader) {
                       return !graph.node(reader.node).unreadPorts.contains(reader.port);
                   });
    return !reading.empty() && std::next(reading.begin()) == reading.end();
}

} // namespace

bool markChains(Graph& graph, const Registry& registry, const Analysis& analysis) {
    const Readers readers(graph);
    std::map<NodeId, ChainSoFar> chains;
    const auto chainTo = [&](NodeId id) { return chains.contains(id) ? chains.at(id) : ChainSoFar{id}; };
    for (const NodeId id : analysis.order) {
        const Node& node = graph.node(id);
        if (analysis.of(id).state != NodeState::Valid || node.gate)
            continue;
        // A layer hides an elementwise node's cost best. Then the later producer, since the chain runs where
        // its last node stood, and so that one moves least.
        std::optional<std::pair<bool, NodeId>> best;
        const NodeContext context = contextOf(graph, registry, analysis, id);
        for (const int port : node.wiredPorts()) {
            const Value value = *node.wire(port);
            const ChainSoFar chain = chainTo(value.node);
            if (chain.length < longestChain && isReadOnce(graph, readers, value) &&
                analysis.of(value.node).guard == analysis.of(id).guard &&
                mayFollow(context, port, contextOf(graph, registry, analysis, value.node),
                          contextOf(graph, registry, analysis, chain.head))) {
                const std::pair rank{!isElementwise(contextOf(graph, registry, analysis, chain.head)),
                                     value.node};
                best = std::max(best.value_or(rank), rank);
            }
        }
        if (!best)
            continue;
        const NodeId producer = best->second;
        const ChainSoFar chain = chainTo(producer);
        chains[id] = {chain.head, chain.length + 1};
        graph.update(id, [&](Node& follower) { follower.fusedAfter = producer; });
    }
    return !chains.empty();
}

} // namespace ty
