// Products of matrices that are both computed, alone and as attention.

#include "engine/backends/cpu/native/post_ops.h"
#include "engine/backends/cpu/views.h"
#include "engine/kernels/attention.h"
#include "engine/kernels/batched_gemm.h"
#include "engine/ops/common/softmax.h"

namespace ty::cpu::native {
namespace {

/// One operand of a batched product.
struct MatricesDraft {
    Address data;
    Extents strides;

    MatricesDraft(const NodeContext& node, int port, std::size_t rank, bool needsRows, NativeStep& step) {
        Slot slot = step.builder().inputInCurrentLayout(node.node(), port);
        if (const auto own = broadcastStridesOf(slot, rank); !own || (needsRows && own->back() > 1))
            slot = step.builder().convert(slot, nullptr);
        data = step.read(slot);
        strides = broadcastStridesOf(slot, rank).value_or(Extents());
    }

    /// Each run must set their address.
    kernels::BatchedMatrices batched() const {
        return {{nullptr, strides[strides.size() - 2], strides.back()}, {strides.begin(), strides.end() - 2}};
    }
};

bool isMatMulOfMatrices(const NodeContext& node) {
    return node.node().is("MatMul") && node.type(0).rank() >= 2 && node.type(1).rank() >= 2;
}

/// Lays the result out as batch × query × head × width, which is the order that the next layer reads.
Extents attentionResultStrides(Extents extents) {
    if (extents.size() != 4)
        return rowMajorStrides(extents);
    std::swap(extents[1], extents[2]);
    Extents strides = rowMajorStrides(extents);
    std::swap(strides[1], strides[2]);
    return strides;
}

} // namespace

bool lowerBatchedProduct(Chain chain, const NativeTools& tools) {
    const NodeContext& head = chain.front();
    if (!isMatMulOfMatrices(head))
        return false;
    const Extents result = head.outputExtents();
    const kernels::BatchedGemm::Sizes sizes{
        {result.begin(), result.end() - 2}, result[result.size() - 2], head.extents(0).back(), result.back()};
    const std::optional<std::vector<NodePostOp>> postOps = postOpsAfterHead(chain);
    // Packing in each run needs enough rows to pay for it. oneDNN packs constant weights only once.
    const bool isSlower =
        sizes.rows < 16 * kernels::tileHeight || sizes.columns < kernels::widestVector || head.constant(1);
    if (!postOps || (isSlower && !tools.takesEveryCase()) || (head.constant(1) && head.type(1).rank() == 2))
        return false;

    NativeStep step(tools, "matmul", "batched_product");
    const MatricesDraft left(head, 0, result.size(), true, step);
    const MatricesDraft right(head, 1, result.size(), false, step);
    std::vector<PostOpDraft> drafts;
    drafts.reserve(postOps->size());
    for (const NodePostOp& postOp : *postOps)
        drafts.emplace_back(postOp, result, rowMajorStrides(result), step);
    step.writeResult(chain.back(), nullptr);
    const kernels::BatchedGemm kernel(step.processorFor(head.definition().flops(head), elementCount(result)),
                                      sizes);
    kernels::BatchedGemm::Operands operands{left.batched(), right.batched()};
    std::ranges::transform(drafts, std::back_inserter(operands.postOps), &PostOpDraft::batched);
    step.add(kernel.scratchSize(),
             [kernel, drafts, operands = std::move(operands), reads = std::array{left.data, right.data}](
                 const KernelBuffers& buffers, float* scratch) mutable {
                 operands.left.first.data = reads[0].in(buffers);
                 operands.right.first.data = reads[1].in(buffers);
                 operands.result = buffers.out<float>();
                 pointAtOperands(operands.postOps, drafts, buffers);
                 kernel(operands, scratch);
             });
    return true;
}

bool lowerAttention(Chain chain, const NativeTools& tools) {
    const NodeContext& first = chain.front();
    const NodeContext& last = chain.back();
    const auto softmax =
        std::ranges::find_if(chain, [](const NodeContext& node) { return node.node().is("Softmax"); });
    if (softmax == chain.end() || !isMatMulOfMatrices(first) || !isMatMulOfMatrices(last) ||
        last.node().fusedPort() != 0 || softmax + 1 == chain.end())
        return false;
    const Extents scores = first.outputExtents();
    const Extents result = last.outputExtents();
    const auto before = postOpsAfterHead({chain.begin(), softmax});
    const auto after = postOpsAfterHead({softmax, chain.end() - 1});
    const ops::AxisSplit split = ops::softmaxSplit(*softmax);
    if (!before || !after || split.length != scores.back() || split.inner != 1 ||
        !std::equal(scores.begin(), scores.end() - 1, result.begin(), result.end() - 1))
        return false;

    NativeStep step(tools, "attention", "attention");
    const MatricesDraft queries(first, 0, scores.size(), true, step);
    const MatricesDraft keys(first, 1, scores.size(), false, step);
    const MatricesDraft values(last, 1, scores.size(), false, step);
    const auto draftAll = [&](const std::vector<NodePostOp>& postOps) {
        std::vector<PostOpDraft> drafts;
        drafts.reserve(postOps.size());
        for (const NodePostOp& postOp : postOps)
            drafts.emplace_back(postOp, scores, rowMajorStrides(scores), step);
        return drafts;
    };
    const std::array drafts{draftAll(*before), draftAll(*after)};
    const Extents strides = attentionResultStrides(result);
    step.writeResult(last, denseLike(result, strides));

    const kernels::Attention::Sizes sizes{{scores.begin(), scores.end() - 2},
                                          scores[scores.size() - 2],
                                          first.extents(0).back(),
                                          scores.back(),
                                          result.back()};
    const Size count = elementCount(scores);
    const kernels::Attention kernel(
        step.processorFor(2.0 * static_cast<double>(count) *
                              static_cast<double>(sizes.depth + sizes.valueWidth),
                          8 * count + count / sizes.queries * (sizes.depth + sizes.valueWidth)),
        sizes);
    kernels::Attention::Operands operands{.queries = queries.batched(),
                                          .keys = keys.batched(),
                                          .values = values.batched(),
                                          .result = {nullptr, strides[strides.size() - 2]},
                                          .resultOuter = {strides.begin(), strides.end() - 2}};
    std::ranges::transform(drafts[0], std::back_inserter(operands.beforeSoftmax), &PostOpDraft::batched);
    std::ranges::transform(drafts[1], std::back_inserter(operands.afterSoftmax), &PostOpDraft::batched);
    step.add(kernel.scratchSize(), [kernel, drafts, operands = std::move(operands),
                                    reads = std::array{queries.data, keys.data, values.data}](
                                       const KernelBuffers& buffers, float* scratch) mutable {
        operands.queries.first.data = reads[0].in(buffers);
        operands.keys.first.data = reads[1].in(buffers);
        operands.values.first.data = reads[2].in(buffers);
        operands.result.data = buffers.out<float>();
        pointAtOperands(operands.beforeSoftmax, drafts[0], buffers);
        pointAtOperands(operands.afterSoftmax, drafts[1], buffers);
        kernel(operands, scratch);
    });
    return true;
}

} // namespace ty::cpu::native
