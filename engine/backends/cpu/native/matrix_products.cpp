#include "engine/backends/cpu/native/matrix_products.h"

#include "engine/backends/cpu/views.h"
#include "engine/kernels/attention.h"
#include "engine/kernels/batched_gemm.h"
#include "engine/kernels/half_gemm.h"
#include "engine/ops/common/softmax.h"

#include <algorithm>

namespace ty::cpu::native {
namespace {

/// Smaller matrices stay in a cache, so they gain nothing from narrower weights.
constexpr Size leastWeightsInHalves = 1 << 16;

/// Weights that came from a file of 16 bits are packed in 16 bits again, which changes none of them.
Address readSmallestPacked(NativeStep& step, const Tensor& stored, const ops::Matrix& weights,
                           const kernels::PackedShape& shape, const kernels::HalfGemm& halves) {
    const std::string recipe = std::format("smallest {} {} {} {}", weights.rows, weights.columns,
                                           weights.rowStride, weights.columnStride);
    return step.readPacked(stored.contentHash() + recipe, [&] {
        const Tensor floats = stored.unkept();
        const kernels::Strided matrix{floats.values<float>().data(), weights.rowStride, weights.columnStride};
        const std::optional<kernels::HalfFormat> format = kernels::halfFormatOf(floats.values<float>());
        if (!format)
            return Tensor(ElementType::F32, Extents{shape.size()}, [&](std::byte* data) {
                shape.pack(matrix, reinterpret_cast<float*>(data),
                           step.processorFor(0, shape.size()).threads);
            });
        return Tensor(format == kernels::HalfFormat::F16 ? ElementType::F16 : ElementType::BF16,
                      Extents{halves.packedCount()}, [&](std::byte* data) {
                          halves.pack(matrix, *format, reinterpret_cast<std::uint16_t*>(data));
                      });
    });
}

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

Address readPackedMatrix(NativeStep& step, const Tensor& weights, const ops::Matrix& layout,
                         const kernels::PackedShape& shape) {
    return step.readPacked(
        weights, "product " + std::to_string(layout.rowStride) + " " + std::to_string(layout.columnStride),
        shape.size(), [&](const float* from, float* to) {
            shape.pack({from, layout.rowStride, layout.columnStride}, to,
                       step.processorFor(0, shape.size()).threads);
        });
}

bool addProductStep(Chain chain, const ops::Matrix& weights, const NativeTools& tools) {
    const NodeContext& head = chain.front();
    const bool isConvolution = head.node().is("Conv");
    const Size rows = elementCount(head.extents(0)) / weights.rows;
    const std::optional<std::vector<NodePostOp>> postOps = postOpsAfterHead(chain, !isConvolution);
    // The kernel vectorises along the columns, so very few columns would leave most lanes empty.
    const bool hasFewColumns = weights.columns < 4 && rows > 64 && !tools.avoidsNewCode();
    if (!postOps || !EpilogueDraft::fits(*postOps, isConvolution) || hasFewColumns)
        return false;

    NativeStep step(tools, isConvolution ? "convolution" : "matmul", "product");
    const kernels::PackedShape shape(tools.table, weights.rows, weights.columns);
    const RowsAddress input = step.readRows(head, isConvolution ? 1 : head.type(0).rank() - 1);
    const kernels::Processor processor =
        step.processorFor(2.0 * static_cast<double>(rows) * static_cast<double>(shape.size()), shape.size());
    const kernels::HalfGemm halves(processor, rows, weights.rows, weights.columns);
    const Address packed = isConvolution || shape.size() < leastWeightsInHalves
                               ? readPackedMatrix(step, *head.constant(1), weights, shape)
                               : readSmallestPacked(step, *head.constant(1), weights, shape, halves);
    EpilogueDraft draft(*postOps, isConvolution, step.read(head, 2), step);
    step.writeResult(chain.back(), isConvolution ? channelsLastLayout(head.outputExtents()) : nullptr);
    if (step.packedElement() != ElementType::F32) {
        const auto format =
            step.packedElement() == ElementType::F16 ? kernels::HalfFormat::F16 : kernels::HalfFormat::Bf16;
        step.add(halves.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
            halves(input.in(buffers), {reinterpret_cast<const std::uint16_t*>(packed.in(buffers)), format},
                   {buffers.out<float>(), shape.columns()}, draft.in(buffers), scratch);
        });
        return true;
    }
    const kernels::Gemm kernel(processor, rows, shape);
    step.add(0, [=](const KernelBuffers& buffers, float*) mutable {
        kernel(input.in(buffers), packed.in(buffers), {buffers.out<float>(), shape.columns()},
               draft.in(buffers));
    });
    return true;
}

bool lowerMatrixProduct(Chain chain, const NativeTools& tools) {
    const NodeContext& head = chain.front();
    if (head.traits().layer != LayerKind::MatrixProduct || !head.constant(1) || head.type(1).rank() != 2)
        return false;
    if (head.node().is("MatMul"))
        return addProductStep(chain, ops::Matrix::rowMajor(head.extents(1)[0], head.extents(1)[1]), tools);
    const ops::Matrix weights = ops::linearProduct(head).b;
    const bool hasPlainBias = !head.has(2) || (head.real("beta") == 1 && paddedToRank(head.extents(2), 2) ==
                                                                             Extents{1, weights.columns});
    return head.type(0).rank() == 2 && !head.flag("transA") && head.real("alpha") == 1 && hasPlainBias &&
           addProductStep(chain, weights, tools);
}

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
    if (!postOps || (isSlower && !tools.avoidsNewCode()) || (head.constant(1) && head.type(1).rank() == 2))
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
