#include "engine/ops/common/decoder_layers.h"
#include "engine/backends/cpu/device.h"
#include "engine/backends/cpu/native/post_ops.h"
#include "engine/kernels/block_product.h"
#include "engine/kernels/cached_attention.h"
#include "engine/kernels/gemm.h"

namespace ty::cpu::native {
namespace {

/// A node's block-quantised weights, for as long as it takes to pack them.
class LoadedBlocks {
public:
    explicit LoadedBlocks(const NodeContext& node)
        : codes_(node.constant(ops::block_product::Codes)->unkept()),
          scales_(node.constant(ops::block_product::Scales)->unkept()),
          weights_(ops::block_product::sizesOf(node)) {
        weights_.codes = codes_.values<std::uint8_t>().data();
        weights_.scales = scales_.values<float>().data();
        if (const Tensor* zeros = node.constant(ops::block_product::ZeroPoints)) {
            zeroPoints_ =
                ops::block_product::zeroPointsOf(weights_, zeros->element(), zeros->unkept().bytes().data());
            weights_.zeroPoints = zeroPoints_.data();
        }
    }

    const kernels::BlockWeights& weights() const { return weights_; }

private:
    Tensor codes_;
    Tensor scales_;
    std::vector<float> zeroPoints_;
    kernels::BlockWeights weights_;
};

/// Empty unless the weights are the same in every run.
std::optional<std::string> keyOfBlocks(const NodeContext& node) {
    using namespace ops::block_product;
    const kernels::BlockWeights sizes = sizesOf(node);
    std::string key = std::format("{} {} {} {}", sizes.depth, sizes.columns, sizes.blockDepth, sizes.bits);
    for (const int port : {Codes, Scales, ZeroPoints}) {
        if (node.has(port) && !node.constant(port))
            return std::nullopt;
        key += node.has(port) ? node.constant(port)->contentHash() : "";
    }
    return key;
}

Tensor packedTensor(Size floats, const std::function<void(float*)>& pack) {
    return {ElementType::F32, Extents{floats},
            [&](std::byte* data) { pack(reinterpret_cast<float*>(data)); }};
}

Tensor dequantisedAndPacked(const NodeContext& node, const kernels::PackedShape& shape, int threads) {
    const LoadedBlocks loaded(node);
    std::vector<float> columns(shape.depth() * shape.columns());
    for (Size column = 0; column < shape.columns(); ++column)
        loaded.weights().dequantise(column, &columns[column * shape.depth()]);
    return packedTensor(shape.size(),
                        [&](float* to) { shape.pack({columns.data(), 1, shape.depth()}, to, threads); });
}

Tensor packedBlocks(const NodeContext& node, const kernels::BlockProduct& kernel) {
    const LoadedBlocks loaded(node);
    const kernels::BlockLayout layout = kernel.layoutFor(loaded.weights());
    return packedTensor(kernel.packedSize(layout),
                        [&](float* to) { kernel.pack(loaded.weights(), layout, to); });
}

} // namespace

bool lowerBlockProduct(Chain chain, const NativeTools& tools) {
    using namespace ops::block_product;
    const NodeContext& head = chain.front();
    const std::optional<std::string> key = keyOfBlocks(head);
    const std::optional<std::vector<NodePostOp>> postOps = postOpsAfterHead(chain);
    if (!key || !postOps || !EpilogueDraft::fits(*postOps, false))
        return false;

    const kernels::BlockWeights sizes = sizesOf(head);
    const Size rows = elementCount(head.extents(Input)) / sizes.depth;
    const bool roundsInput = head.integer("accuracy_level") == allowsBytes;
    const bool usesVnni = precisionSupport().hasVnni;
    NativeStep step(tools, "matmul", !roundsInput ? "product" : usesVnni ? "blocks_vnni" : "blocks");
    const kernels::Processor processor =
        step.processorFor(head.definition().flops(head), sizes.depth * sizes.columns / 8);
    const RowsAddress input = step.readRows(head, head.type(Input).rank() - 1);
    EpilogueDraft draft(*postOps, false, step.read(head, Bias), step);
    step.writeResult(chain.back(), nullptr);

    if (!roundsInput) {
        const kernels::PackedShape shape(tools.table, sizes.depth, sizes.columns);
        const Address packed = step.readPacked(
            "floats " + *key, [&] { return dequantisedAndPacked(head, shape, processor.threads); });
        step.add(0, [=, kernel = kernels::Gemm(processor, rows, shape)](const KernelBuffers& buffers,
                                                                        float*) mutable {
            kernel(input.in(buffers), packed.in(buffers), {buffers.out<float>(), sizes.columns},
                   draft.in(buffers));
        });
        return true;
    }
    const kernels::BlockProduct kernel(processor, usesVnni, rows, sizes, head.has(ZeroPoints));
    const Address packed = step.readPacked("blocks " + *key, [&] { return packedBlocks(head, kernel); });
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(input.in(buffers), packed.in(buffers), {buffers.out<float>(), sizes.columns},
               draft.in(buffers), scratch);
    });
    return true;
}

bool lowerBlockRows(Chain chain, const NativeTools& tools) {
    using namespace ops::block_product;
    const NodeContext& node = chain.front();
    const std::optional<std::string> key = keyOfBlocks(node);
    if (!key || chain.size() > 1)
        return false;
    const kernels::BlockWeights sizes = sizesOf(node);
    NativeStep step(tools, "gather", "block_rows");
    const Address indices = step.read(node, Input);
    step.writeResult(node, nullptr);
    step.countMoved(elementCount(node.outputExtents()) * 5 / 4);
    const kernels::BlockProduct kernel(step.processorFor(0, sizes.depth * sizes.columns / 8), false, 0, sizes,
                                       false);
    const Address packed = step.readPacked("blocks " + *key, [&] { return packedBlocks(node, kernel); });
    step.add(0, [=, count = elementCount(node.extents(Input)),
                 element = node.element()](const KernelBuffers& buffers, float*) {
        for (Size at = 0; at < count; ++at)
            kernels::unpackColumn(
                packed.in(buffers),
                rowAt(sizes, element, reinterpret_cast<const std::byte*>(indices.in(buffers)), at),
                buffers.out<float>() + at * sizes.depth);
    });
    return true;
}

bool lowerCachedAttention(Chain chain, const NativeTools& tools) {
    using namespace ops::cached_attention;
    const NodeContext& node = chain.front();
    if (chain.size() > 1 || node.node().outputCount() > weightsPort)
        return false;
    NativeStep step(tools, "attention", kernelName);
    std::array<Address, Sines + 1> reads;
    for (int port = 0; port < std::ssize(reads); ++port)
        reads.at(port) = port == TotalLength ? Address() : step.read(node, port);
    for (int port = 0; const TensorType& type : node.outputTypes()) {
        const Slot slot = tools.builder.allocate(type.element, toExtents(type.shape), nullptr);
        step.write(slot);
        tools.builder.define({node.node().id, port++}, slot);
    }

    const kernels::CachedAttentionSizes sizes = sizesOf(node);
    step.countMoved(2 * sizes.batch * sizes.width *
                    (sizes.cacheHeads * sizes.presentRoom + sizes.heads * sizes.tokens));
    const kernels::CachedAttention kernel(
        step.processorFor(node.definition().flops(node), 2 * sizes.heads * sizes.presentRoom * sizes.width),
        sizes);
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        std::array<const std::byte*, Sines + 1> inputs{};
        std::ranges::transform(reads, inputs.begin(), [&](const Address& read) {
            return reinterpret_cast<const std::byte*>(read.in(buffers));
        });
        kernel(operandsIn(sizes, inputs, buffers), scratch);
    });
    return true;
}

} // namespace ty::cpu::native
