#include "engine/backends/cpu/sgemm_products.h"

#include "engine/backends/cpu/fast_paths.h"
#include "engine/backends/cpu/matrix_product.h"
#include "engine/ops/common/matrix.h"

namespace ty::cpu {
namespace {

/// The matrix is dense, by rows or by columns.
MatrixOperand operandOf(const ops::Matrix& matrix, const float* data) {
    const bool isByRows =
        matrix.columnStride == 1 && (matrix.rows == 1 || matrix.rowStride == matrix.columns);
    return isByRows ? MatrixOperand{data, matrix.rows, matrix.columns}
                    : MatrixOperand{data, matrix.columns, matrix.rows, true};
}

/// The result's rows must be contiguous, so one that lies by columns is computed as its transpose.
void addTo(float* result, float scale, const ops::Product& product, const float* left, const float* right) {
    if (operandOf(product.c, result).isTransposed)
        addProduct(result, scale, operandOf(product.b.transposed(), right),
                   operandOf(product.a.transposed(), left));
    else
        addProduct(result, scale, operandOf(product.a, left), operandOf(product.b, right));
}

/// Visits each element's place in the result, and in the bias.
StridedWalk<2> biasWalk(const NodeContext& layer) {
    const Extents result = layer.outputExtents();
    return {result,
            {rowMajorStrides(result),
             broadcastStrides(layer.has(2) ? layer.extents(2) : Extents(), result.size())}};
}

} // namespace

bool lowerOnSgemm(const NodeContext& context, PlanBuilder& builder) {
    const Node& node = context.node();
    const BackwardOf* of = node.is(own::backward) ? node.backwardOf.get() : nullptr;
    const bool isGemm = (of ? of->node : node).is("Gemm");
    if ((!isGemm && !(of ? of->node : node).is("MatMul")) || !suitsFastKernels(context))
        return false;
    const NodeContext layer = of ? context.forward() : context;
    StepDraft step = builder.draftOf(context, "sgemm");
    std::vector<std::int64_t> counts(node.outputCount());
    for (int output = 0; output < node.outputCount(); ++output)
        counts[output] =
            elementCount(step.writes.emplace_back(builder.allocateOutput({node.id, output})).extents);
    const ops::BatchedProduct batched =
        isGemm ? ops::BatchedProduct{ops::linearProduct(layer)} : ops::batchedProduct(layer);
    constexpr int resultItself = -1;
    step.run =
        [counts, product = batched.product, products = ops::productWalk(batched), biases = biasWalk(layer),
         alpha = isGemm ? layer.real("alpha") : 1, beta = isGemm ? layer.real("beta") : 1,
         ports = of ? of->ports : std::vector{resultItself}](const KernelBuffers& buffers, std::byte*) {
            const auto* a = buffers.in<float>(0);
            const auto* b = buffers.in<float>(1);
            const auto* gradOutput = buffers.in<float>(buffers.inputs.size() - 1);
            for (std::size_t output = 0; output < ports.size(); ++output) {
                auto* result = buffers.out<float>(output);
                const int port = ports[output];
                std::fill_n(result, counts[output], 0.0F);
                if (port == 2)
                    biases.run([&](const auto& at) { result[at[1]] += beta * gradOutput[at[0]]; });
                else if (const auto* bias = buffers.in<float>(2); bias && port == resultItself)
                    biases.run([&](const auto& at) { result[at[0]] = beta * bias[at[1]]; });
                products.run([&](const auto& at) {
                    if (port == resultItself)
                        addTo(result + at[2], alpha, product, a + at[0], b + at[1]);
                    else if (port == 0)
                        addTo(result + at[0], alpha, product.forGradientOfA(), gradOutput + at[2], b + at[1]);
                    else if (port == 1)
                        addTo(result + at[1], alpha, product.forGradientOfB(), a + at[0], gradOutput + at[2]);
                });
            }
        };
    builder.addStep(std::move(step));
    return true;
}

} // namespace ty::cpu
