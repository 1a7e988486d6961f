#include "engine/core/strided_walk.h"
#include "engine/ops/families.h"
#include "engine/ops/rules.h"

#include <cmath>

namespace ty::ops {
namespace {

/// The shape of input 0 or 1 as the product sees it, after any transposition.
Shape matrixAt(const NodeContext& context, int port) {
    const Shape& shape = context.shape(port);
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
    return {{context.element(), result}};
}

std::vector<ParameterSpec> linearParameters(const NodeContext& context) {
    matrixAt(context, 0);
    const std::int64_t features = fixedSize(context, context.flag("transA") ? 0 : 1, "features");
    const std::int64_t units = positive(context, "units");
    const Extents weights = context.flag("transB") ? Extents{units, features} : Extents{features, units};
    return {{1, weights, 0, std::sqrt(3 / static_cast<double>(features))},
            {2, context.flag("bias") ? std::optional(Extents{units}) : std::nullopt}};
}

template <class T>
Kernel linearKernel(const NodeContext& context) {
    const std::int64_t rows = matrixAt(context, 0)[0].size();
    const std::int64_t depth = matrixAt(context, 1)[0].size();
    const std::int64_t columns = matrixAt(context, 1)[1].size();
    const Extents a = context.flag("transA") ? Extents{1, rows} : Extents{depth, 1};
    const Extents b = context.flag("transB") ? Extents{1, depth} : Extents{columns, 1};
    const Extents c = broadcastStrides(context.has(2) ? context.extents(2) : Extents(), 2);
    const double alpha = context.real("alpha");
    const double beta = context.real("beta");
    return [=](const KernelBuffers& buffers) {
        const T* bias = buffers.in<T>(2);
#pragma omp parallel for
        for (std::int64_t cell = 0; cell < rows * columns; ++cell) {
            const std::int64_t row = cell / columns;
            const std::int64_t column = cell % columns;
            const T* left = buffers.in<T>(0) + row * a[0];
            const T* right = buffers.in<T>(1) + column * b[1];
            double sum = 0;
            for (std::int64_t k = 0; k < depth; ++k)
                sum += double{left[k * a[1]]} * right[k * b[0]];
            buffers.out<T>()[cell] =
                static_cast<T>(alpha * sum + (bias ? beta * bias[row * c[0] + column * c[1]] : 0));
        }
    };
}

AttributeSpec transposedWeights() {
    AttributeSpec spec =
        flagAttribute("transB", "", false, "The weights are units × features, as PyTorch stores them.");
    spec.initial = std::int64_t{1};
    return spec;
}

} // namespace

void addLinear(Registry& registry) {
    registry.add({
        .type = "Gemm",
        .title = "Linear",
        .namePrefix = "linear",
        .category = Category::Layers,
        .aliases = {"Dense", "fully connected", "InnerProduct"},
        .help = "Multiplies each row of features by a learned matrix, and adds a bias.",
        .inputs = {{"X"}, parameterPort("weight"), optionalPort(parameterPort("bias"))},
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
        .kernel =
            [](const NodeContext& context) {
                return withFloatType(context.element(), [&]<class T>(T) { return linearKernel<T>(context); });
            },
        .flops =
            [](const NodeContext& context) {
                return 2 * static_cast<double>(matrixAt(context, 0)[0].size()) *
                       static_cast<double>(elementCount(context.extents(1)));
            },
        .parameters = linearParameters,
        .summary =
            [](const NodeContext& context) {
                const Shape weights = matrixAt(context, 1);
                return std::format("{} → {}", toString(weights[0]), toString(weights[1]));
            },
    });
}

} // namespace ty::ops
