#pragma once

#include "engine/backends/cpu/native/post_ops.h"
#include "engine/kernels/fip_gemm.h"
#include "engine/kernels/gemm.h"
#include "engine/ops/common/matrix.h"

namespace ty::cpu::native {

/// A linear layer or a 1×1 convolution of constant weights, with the nodes after it.
struct ProductLayer {
    Chain chain;
    ops::Matrix weights;
    std::vector<NodePostOp> postOps;

    const NodeContext& head() const { return chain.front(); }
    bool isConvolution() const { return head().node().is("Conv"); }
    const char* kind() const { return isConvolution() ? "convolution" : "matmul"; }
    Size rows() const { return elementCount(head().extents(0)) / weights.rows; }
    double flops() const {
        return 2 * static_cast<double>(rows()) * static_cast<double>(weights.rows * weights.columns);
    }
    kernels::PackedShape shape(const NativeTools& tools) const {
        return {tools.table, weights.rows, weights.columns};
    }

    RowsAddress readInput(NativeStep& step) const {
        return step.readRows(head(), isConvolution() ? 1 : head().type(0).rank() - 1);
    }
    EpilogueDraft readEpilogue(NativeStep& step) const {
        return {postOps, isConvolution(), step.read(head(), 2), step};
    }
    ResultRows writeResult(NativeStep& step) const;
};

/// The parts of a chain that each start with its head, a product or a convolution.
std::vector<Chain> splitAtLayers(Chain chain);

/// Empty unless an epilogue can compute all the nodes after the first.
std::optional<ProductLayer> productLayerOf(Chain chain);

/// Packs constant weights as a Gemm's right-hand matrix and adds them to the step's reads. `layout` gives
/// their strides as that matrix.
Address readPackedMatrix(NativeStep& step, const Tensor& weights, const ops::Matrix& layout,
                         const kernels::PackedShape& shape);

/// Whether the fast inner product is quicker for these sizes. The weights' values must suit it too.
bool suitsFip(const kernels::FipWeights& shape, Size rows, const NativeTools& tools);
/// Empty if they do not.
std::optional<Tensor> packForFip(const kernels::FipWeights& shape, kernels::Strided matrix, int threads);

} // namespace ty::cpu::native
