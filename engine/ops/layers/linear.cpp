#include "engine/core/strided_walk.h"
#include "engine/ops/common/matrix.h"
#include "engine/ops/common/weighted_layer.h"
#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {
namespace {

/// The shape of input 0 or 1 as the product sees it, after any transposition.
Shape matrixAt(const NodeContext& context, int port) {
    const Shape& shape = context.shape(port);
    if (port == 0 && shape.size() == 1)
        return {1, shape[0]};
    if (shape.size() != 2) {
        failAt(port, "expected {}, got {}{}", port == 0 ? "batch × features" : "a matrix of weights",
               toString(shape), port == 0 && shape.size() > 2 ? "; put a Flatten before it" : "");
    }
    return context.flag(port == 0 ? "transA" : "transB") ? Shape{shape[1], shape[0]} : shape;
}

Types inferLinear(const NodeContext& context) {
    requireFloat(context);
    requireOneElementType(context);
    const Shape a = matrixAt(context, 0);
    const Shape b = matrixAt(context, 1);
    if (a[1].conflictsWith(b[0]))
        failAt(0, "expected {} features, got {}", toString(b[0]), toString(a[1]));
    const Shape result{a[0], b[1]};
    if (context.has(2)) {
        const Shape widened = broadcast(result, context.shape(2));
        if (widened.size() != 2 || widened[0].conflictsWith(result[0]) || widened[1].conflictsWith(result[1]))
            failAt(2, "a bias of {} does not fit a result of {}", toString(context.shape(2)),
                   toString(result));
    }
    return {{context.element(), context.type(0).rank() == 1 ? Shape{result[1]} : result}};
}

std::vector<ParameterSpec> linearParameters(const NodeContext& context) {
    matrixAt(context, 0);
    const std::int64_t features =
        fixedSize(context, context.flag("transA") ? 0 : context.type(0).rank() - 1, "features");
    const std::int64_t units = positive(context, "units");
    const Extents weights = context.flag("transB") ? Extents{units, features} : Extents{features, units};
    return {{1, weights, 0, std::sqrt(3 / static_cast<double>(features))},
            {2, context.flag("bias") ? std::optional(Extents{units}) : std::nullopt}};
}

void linkLinear(ChannelLinks& links) {
    const bool hasInputsFirst = !links.context().flag("transB");
    const ChannelRange features = links.input(0, links.context().flag("transA") ? 0 : -1);
    const ChannelRange units = links.output(0, -1);
    links.tie(features, links.input(1, hasInputsFirst ? 0 : 1));
    links.tie(units, links.input(1, hasInputsFirst ? 1 : 0));
    if (links.context().has(2) && links.context().type(2).rank() > 0 && links.input(2, -1).count != 1)
        links.tie(units, links.input(2, -1));
    links.countInAttribute(units, "units");
    links.project({.inputAxis = features.axis, .outputAxis = units.axis, .hasInputsFirst = hasInputsFirst});
}

/// Visits the output elements in order, with the matching offset in the bias.
StridedWalk<1> biasWalk(const NodeContext& context) {
    const Matrix result = linearProduct(context).c;
    return {{result.rows, result.columns},
            {broadcastStrides(context.has(2) ? context.extents(2) : Extents(), 2)}};
}

template <class T>
Kernel linearKernel(const NodeContext& context) {
    return [product = linearProduct(context), walk = biasWalk(context), alpha = context.real("alpha"),
            beta = context.real("beta")](const KernelBuffers& buffers) {
        const T* bias = buffers.in<T>(2);
        T* result = buffers.out<T>();
        walk.run([&](const auto& at) { *result++ = bias ? beta * bias[at[0]] : 0; });
        product.addTo(buffers.out<T>(), buffers.in<T>(0), buffers.in<T>(1), alpha);
    };
}

template <class T>
BackwardKernel linearBackward(const NodeContext& context) {
    return [product = linearProduct(context), walk = biasWalk(context), alpha = context.real("alpha"),
            beta = context.real("beta")](const BackwardBuffers& buffers) {
        const T* gradOutput = buffers.gradOutput<T>();
        if (T* toInput = buffers.gradient<T>(0))
            product.forGradientOfA().addTo(toInput, gradOutput, buffers.in<T>(1), alpha);
        if (T* toWeights = buffers.gradient<T>(1))
            product.forGradientOfB().addTo(toWeights, buffers.in<T>(0), gradOutput, alpha);
        if (T* toBias = buffers.gradient<T>(2))
            walk.run([&](const auto& at) { toBias[at[0]] += beta * *gradOutput++; });
    };
}

AttributeSpec transposedWeights() {
    AttributeSpec spec =
        flagAttribute("transB", "", false, "The weights are units × features, as PyTorch stores them.");
    spec.initial = std::int64_t{1};
    return spec;
}

} // namespace

Product linearProduct(const NodeContext& context) {
    const auto matrix = [&](int port, std::string_view transposed) {
        const Extents seen = toExtents(matrixAt(context, port));
        return context.flag(transposed) ? Matrix::rowMajor(seen[1], seen[0]).transposed()
                                        : Matrix::rowMajor(seen[0], seen[1]);
    };
    const Matrix a = matrix(0, "transA");
    const Matrix b = matrix(1, "transB");
    return {a, b, Matrix::rowMajor(a.rows, b.columns)};
}

void addLinear(Registry& registry) {
    registry.add(weightedLayer({
        .type = "Gemm",
        .traits = {.layer = LayerKind::MatrixProduct},
        .title = "Linear",
        .namePrefix = "linear",
        .category = Category::Layers,
        .aliases = {"Dense", "fully connected", "InnerProduct"},
        .help = "Multiplies each row of features by a learned matrix, and adds a bias.",
        .attributes = {{.name = "units",
                        .label = "Units",
                        .initial = std::int64_t{10},
                        .measure = [](const NodeContext& context) { return matrixAt(context, 1)[1].size(); },
                        .help = "The number of output features."},
                       biasAttribute(2),
                       realAttribute("alpha", "", 1, "Scales the product."),
                       realAttribute("beta", "", 1, "Scales the bias."),
                       flagAttribute("transA", "", false, "The input is features × batch."),
                       transposedWeights()},
        .infer = inferLinear,
        .kernel = forFloats([]<class T>(T, const NodeContext& context) { return linearKernel<T>(context); }),
        .flops =
            [](const NodeContext& context) {
                return 2 * static_cast<double>(matrixAt(context, 0)[0].size()) *
                       static_cast<double>(elementCount(context.extents(1)));
            },
        .parameters = linearParameters,
        .channels = linkLinear,
        .summary =
            [](const NodeContext& context) {
                const Shape weights = matrixAt(context, 1);
                return std::format("{} → {}", toString(weights[0]), toString(weights[1]));
            },
        .backward =
            forFloats([]<class T>(T, const NodeContext& context) { return linearBackward<T>(context); }),
        .stepKind = "matmul",
    }));
}

} // namespace ty::ops
