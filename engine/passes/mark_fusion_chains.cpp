// Before: y = Relu(Add(Conv(x), skip))      After: the same nodes, marked as a chain that may run as one step
//
// The graph stays valid as it is, so a back end that cannot run a chain at once runs it in parts.

#include "engine/ops/common/low_precision_layer.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

/// A back end is offered every prefix of a chain, which would take quadratic time without a limit.
constexpr int longestChain = 12;

struct ChainSoFar {
    const Node* head = nullptr;
    int length = 1;
    bool hasGroupedLayer = false;
};

bool isGroupedLayer(const NodeContext& context) {
    return context.node().is("Conv") && context.integer("group") > 1;
}

ChainSoFar chainEndingIn(const Rewriter& rewriter, const Node& last) {
    for (ChainSoFar chain{&last};; ++chain.length) {
        chain.hasGroupedLayer |= chain.head->is("Conv") && isGroupedLayer(rewriter.contextOf(*chain.head));
        const std::optional<NodeId> earlier = rewriter.current(*chain.head).fusedAfter;
        if (!earlier)
            return chain;
        chain.head = &rewriter.original().node(*earlier);
    }
}

/// A post-op has at most one operand.
bool isElementwise(const NodeContext& context) {
    return context.traits().isElementwise && context.node().outputCount() == 1 &&
           (!context.definition().isVariadic() || context.node().inputCount() == 2);
}

/// False if the node is sure to broadcast this input. Binding splits a chain where it turns out to.
bool mayKeepType(const NodeContext& context, int port) {
    const TensorType result = context.outputTypes()[0];
    return context.element(port) == result.element &&
           std::ranges::equal(context.shape(port), result.shape,
                              [](const Dim& own, const Dim& wide) { return !own.isKnown() || own == wide; });
}

/// A low-precision layer can also fuse the nodes that convert the element type of its result.
bool mayFollowLowPrecision(const NodeContext& follower, int port) {
    const Node& node = follower.node();
    if (node.is("Cast") || node.is("QuantizeLinear") || node.is("DequantizeLinear") ||
        node.is(own::addDequantised))
        return port == 0;
    return isElementwise(follower) && mayKeepType(follower, port);
}

/// A reduction that the native kernels compute without storing its input.
bool isFusedReduction(const NodeContext& context) {
    const Node& node = context.node();
    return context.traits().isLinearReduction || node.is("ReduceMax") || node.is("ReduceMin") ||
           node.is("GlobalAveragePool") || node.is(own::sumLike);
}

/// The features of the result over those of the input, for a linear layer or a 1×1 convolution. Else zero.
double wideningOf(const NodeContext& layer) {
    const Tensor* weights = layer.traits().multipliesFloats() ? layer.constant(1) : nullptr;
    if (!weights || weights->extents().size() < 2 || weights->size() == 0 ||
        weights->extents()[0] * weights->extents()[1] != weights->size())
        return 0;
    const double ratio =
        static_cast<double>(weights->extents()[1]) / static_cast<double>(weights->extents()[0]);
    const bool hasFeaturesLast =
        layer.node().is("MatMul") || (layer.node().is("Gemm") && !layer.flag("transB"));
    return hasFeaturesLast ? ratio : 1 / ratio;
}

bool mayFollow(const NodeContext& follower, int port, const NodeContext& producer, const NodeContext& first,
               bool hasGroupedLayer) {
    const Node& head = first.node();
    const Node& node = follower.node();
    const Node& before = producer.node();
    if (before.outputCount() != 1)
        return false;
    if (isLowPrecisionLayer(first))
        return mayFollowLowPrecision(follower, port);
    if (before.is("MaxPool")) // Training has moved the ReLU here; see poolBeforeRelu.
        return node.is("Relu") && before.feedsBackward;
    const Traits& traits = first.traits();
    if (isElementwise(follower)) {
        const bool takesPostOps = traits.multipliesFloats() || traits.layer == LayerKind::Normalisation ||
                                  traits.quantised == QuantisedRole::BlockQuantisedLayer;
        return (takesPostOps || isElementwise(producer)) && mayKeepType(follower, port) &&
               (!node.is("Clip") || node.wiredPorts() == std::vector{0});
    }
    if (port != 0 || node.outputCount() != 1)
        return false;
    if (isFusedReduction(follower))
        return isElementwise(first);
    if (const double widening = wideningOf(follower);
        widening > 0 && widening < 1 && (hasGroupedLayer || wideningOf(first) > 1))
        return true;
    // The remaining cases are a grouped convolution after another convolution, and the parts of attention.
    if (node.is("Conv"))
        return head.is("Conv") && isGroupedLayer(follower);
    if (node.is("MatMul"))
        return before.id != head.id && (before.is("Softmax") || before.is(own::nanToZero));
    if (node.is("Softmax"))
        return head.is("MatMul");
    return traits.multipliesFloats() && traits.layer == LayerKind::MatrixProduct && follower.traits().isView;
}

/// Ports that are marked as unread do not count, since they work even if the value is never stored.
bool isReadOnce(const Rewriter& rewriter, Value value) {
    auto reading = rewriter.readersOf(value) | std::views::filter([&](const InputRef& reader) {
                       const Node& node = rewriter.original().node(reader.node);
                       return readsData(node, rewriter.definitionOf(node), reader.port);
                   });
    return !reading.empty() && std::next(reading.begin()) == reading.end();
}

} // namespace

void markFusionChains(Rewriter& rewriter, const Node& node) {
    if (!rewriter.isValid(node) || node.gate)
        return;
    // A layer hides an elementwise node's cost best. Among equals the later producer wins, because a chain
    // runs where its last node stood, and so that producer moves least.
    std::optional<std::pair<bool, NodeId>> best;
    const NodeContext context = rewriter.contextOf(node);
    for (const int port : node.wiredPorts()) {
        const Node& producer = rewriter.original().node(node.wire(port)->node);
        const auto [head, length, hasGroupedLayer] = chainEndingIn(rewriter, producer);
        if (length >= longestChain || !readsData(node, context.definition(), port) ||
            !isReadOnce(rewriter, *node.wire(port)) ||
            rewriter.factsOf(producer).guard != rewriter.factsOf(node).guard)
            continue;
        const NodeContext first = rewriter.contextOf(*head);
        if (mayFollow(context, port, rewriter.contextOf(producer), first, hasGroupedLayer)) {
            const std::pair rank{!isElementwise(first), producer.id};
            best = std::max(best.value_or(rank), rank);
        }
    }
    if (best)
        rewriter.update(node.id,
                        [producer = best->second](Node& follower) { follower.fusedAfter = producer; });
}

} // namespace ty
