// Before: y = BatchNorm(Conv(x, W, b), γ, β, mean, variance)
// After:  y = Conv(x, sW, s(b − mean) + β), with s = γ / √(variance + ε) for each filter

#include "engine/ir/topology.h"
#include "engine/passes/passes.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Deferred, because after an edit the packed form of nearly all of them is still in the cache.
Tensor scaledFilters(const Tensor& weights, const std::vector<double>& scales) {
    const std::size_t perFilter =
        static_cast<std::size_t>(weights.size()) / std::max<std::size_t>(scales.size(), 1);
    const std::string recipe = "scaled " + weights.contentHash() + hashOf(std::as_bytes(std::span(scales)));
    return Tensor::deferred(weights.type(), recipe, [=](std::byte* data) {
        withFloatType(weights.element(), [&]<class T>(T) {
            const T* from = weights.values<T>().data();
            T* to = reinterpret_cast<T*>(data);
            for (const double scale : scales) {
                to = std::transform(from, from + perFilter, to,
                                    [scale](T value) { return static_cast<T>(value * scale); });
                from += perFilter;
            }
        });
    });
}

void foldInto(Graph& graph, NodeId convolution, const NodeContext& norm) {
    const Tensor weights = *graph.boundTensor(graph.node(convolution), 1);
    const Tensor* bias = graph.boundTensor(graph.node(convolution), 2);
    const std::int64_t filters = weights.extents()[0];
    std::vector<double> scales(filters);
    std::vector<double> shifts(filters);
    for (std::int64_t at = 0; at < filters; ++at) {
        const auto valueOr = [at](const Tensor* tensor, double absent) {
            return tensor ? tensor->at(at) : absent;
        };
        scales[at] =
            valueOr(norm.constant(1), 1) / std::sqrt(norm.constant(4)->at(at) + norm.real("epsilon"));
        shifts[at] =
            scales[at] * (valueOr(bias, 0) - norm.constant(3)->at(at)) + valueOr(norm.constant(2), 0);
    }
    const std::string name = graph.node(convolution).name;
    graph.bind({convolution, 1}, name + ".folded_weight", {scaledFilters(weights, scales)});
    graph.bind({convolution, 2}, name + ".folded_bias",
               {Tensor::fromValues(weights.element(), {filters}, shifts)});
    graph.update(convolution, [&](Node& node) {
        node.standsFor = node.origins();
        node.standsFor.push_back(norm.node().id);
    });
}

bool hasOnlyBoundParameters(const Node& node) { return node.wiredPorts() == std::vector{0}; }

} // namespace

bool foldBatchNorm(Graph& graph, const Registry& registry, const Analysis& analysis) {
    const Readers readers(graph);
    std::set<NodeId> folded;
    for (const NodeId id : analysis.order) {
        const Node& norm = graph.node(id);
        if (!norm.is("BatchNormalization") || analysis.of(id).state != NodeState::Valid ||
            !hasOnlyBoundParameters(norm))
            continue;
        const Value input = *norm.wire(0);
        const Node& producer = graph.node(input.node);
        // The second of two norms in a row now reads the convolution, yet its readers are not in `readers`.
        const bool foldedAlready = !producer.standsFor.empty();
        if (!producer.is("Conv") || foldedAlready || !hasOnlyBoundParameters(producer) ||
            readers.of(input).size() != 1)
            continue;
        if (isHalf(graph.boundTensor(producer, 1)->element()))
            continue; // The scaled weights would be rounded.
        foldInto(graph, input.node, contextOf(graph, registry, analysis, id));
        for (const Inlet& reader : readers.of({id, 0}))
            graph.connect(reader, input);
        folded.insert(id);
    }
    graph.remove(folded);
    return !folded.empty();
}

} // namespace ty
