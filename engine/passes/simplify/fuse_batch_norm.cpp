// Before: y = BatchNorm(Conv(x, W, b), γ, β, mean, variance)
// After:  y = Conv(x, sW, s(b − mean) + β), with s = γ / √(variance + ε) for each filter

#include "engine/passes/passes.h"

#include <cmath>

namespace ty {
namespace {

/// The tensor is computed lazily, because after an edit its packed form is usually still in the cache.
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

/// What the norm and the convolution's bias together do to each filter's sums.
struct FilterAffine {
    std::vector<double> scales;
    std::vector<double> shifts;
};

FilterAffine affineOf(const NodeContext& norm, const Tensor* bias, std::int64_t filters) {
    FilterAffine affine;
    for (std::int64_t at = 0; at < filters; ++at) {
        const auto valueOr = [at](const Tensor* tensor, double absent) {
            return tensor ? tensor->at(at) : absent;
        };
        const double scale =
            valueOr(norm.constant(1), 1) / std::sqrt(norm.constant(4)->at(at) + norm.real("epsilon"));
        affine.scales.push_back(scale);
        affine.shifts.push_back(scale * (valueOr(bias, 0) - norm.constant(3)->at(at)) +
                                valueOr(norm.constant(2), 0));
    }
    return affine;
}

bool hasOnlyBoundParameters(const Node& node) { return node.wiredPorts() == std::vector{0}; }

} // namespace

void fuseBatchNorm(Rewriter& rewriter, const Node& norm) {
    if (!norm.is("BatchNormalization") || !rewriter.isValid(norm) || !hasOnlyBoundParameters(norm))
        return;
    const Node* convolution = rewriter.producerOf(norm, 0, "Conv");
    if (!convolution || !hasOnlyBoundParameters(*convolution) || rewriter.onlyReaderOf(*convolution) != &norm)
        return;
    const Tensor& weights = *rewriter.boundTensor(*convolution, 1);
    if (isHalf(weights.element()))
        return; // The scaled weights would be rounded.

    const auto [scales, shifts] =
        affineOf(rewriter.contextOf(norm), rewriter.boundTensor(*convolution, 2), weights.extents()[0]);
    const NodeBuilder builder = rewriter.builderFor(*convolution);
    const Binding filters = builder.constant("fused_weight", scaledFilters(weights, scales));
    const Binding bias =
        builder.constant("fused_bias", Tensor::fromValues(weights.element(), {std::ssize(shifts)}, shifts));
    rewriter.update(convolution->id, [&](Node& node) { node.inputs = {node.source(0), filters, bias}; });
    rewriter.mergeIntoProducer(norm);
}

} // namespace ty
