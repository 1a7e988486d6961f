// Layers that normalise by the statistics of rows, groups or channels.

#include "engine/backends/cpu/native/post_ops.h"
#include "engine/backends/cpu/views.h"
#include "engine/kernels/elementwise.h"
#include "engine/kernels/group_norm.h"
#include "engine/kernels/training/layer_gradients.h"
#include "engine/ops/common/normalisation.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/common/softmax.h"

#include <cmath>

namespace ty::cpu::native {

namespace {

/// Whether the node is a layer norm or an RMS norm with a scale, and any bias, for each place of a row.
bool isPlainRowNorm(const NodeContext& node) {
    if (!node.node().is("LayerNormalization") && !node.node().is("RMSNormalization"))
        return false;
    const Extents extents = node.extents(0);
    const Extents row(extents.begin() + ops::axisOf(node), extents.end());
    return node.node().outputCount() == 1 && node.extents(1) == row &&
           (!node.has(2) || node.extents(2) == row);
}

kernels::RowNorm rowNormOf(const NodeContext& node) {
    return {.length = ops::normalisedRuns(node).length,
            .epsilon = node.real("epsilon"),
            .centres = node.node().is("LayerNormalization")};
}

/// The scale over the deviation, for each channel of a batch norm.
Tensor factorsOf(const NodeContext& norm) {
    return Tensor::generate(
        ElementType::F32, norm.extents(4),
        [scale = norm.constant(1), variance = norm.constant(4), epsilon = norm.real("epsilon")](Size at) {
            return scale->at(at) / std::sqrt(variance->at(at) + epsilon);
        });
}

} // namespace

bool lowerBatchNorm(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    // oneDNN's backward primitive takes its layout from its forward one.
    if (!node.node().is("BatchNormalization") || node.node().feedsBackward || node.node().outputCount() > 1 ||
        !node.constant(1) || !node.has(2) || !node.constant(4))
        return false;
    const std::optional<std::vector<NodePostOp>> postOps = postOpsAfterHead(chain);
    if (!postOps || !EpilogueDraft::fits(*postOps, true) ||
        !usualLayoutNear(tools.builder.inputInCurrentLayout(node.node(), 0)))
        return false;
    NativeStep step(tools, "batch_normalization", "batch_norm");
    const RowsAddress input = step.readRows(node, 1);
    const Address means = step.read(node, 3);
    const Address factors =
        step.readPacked(std::format("factors {} {} {}", node.constant(1)->contentHash(),
                                    node.constant(4)->contentHash(), node.real("epsilon")),
                        [&] { return factorsOf(node); });
    EpilogueDraft draft(*postOps, true, step.read(node, 2), step);
    const ResultRows result = step.writePixels(chain.back());
    const Size channels = node.extents(0)[1];
    const Size pixels = elementCount(node.extents(0)) / channels;
    step.add(0, [=, processor = step.processorFor(0, 2 * pixels * channels)](const KernelBuffers& buffers,
                                                                             float*) mutable {
        const kernels::Epilogue epilogue = draft.in(buffers);
        forEachBand(pixels, processor.threads, [&](Size first, Size count) {
            processor.table->standardise(input.in(buffers).from(first), means.in(buffers),
                                         factors.in(buffers), result.in(buffers).from(first), count, channels,
                                         epilogue.from(first, 0));
        });
    });
    return true;
}

bool lowerGroupNorm(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    if (!node.node().is("GroupNormalization") && !node.node().is("InstanceNormalization"))
        return false;
    const Extents extents = node.extents(0);
    const Extents channels{extents[1]};
    const std::optional<std::vector<NodePostOp>> postOps = postOpsAfterHead(chain);
    const Slot input = tools.builder.inputInCurrentLayout(node.node(), 0);
    if (!postOps || !EpilogueDraft::fits(*postOps, true) || node.extents(1) != channels ||
        node.extents(2) != channels || !input.hasLayout(channelsLastLayout(extents)))
        return false;
    NativeStep step(tools, "group_normalization", "group_norm");
    const std::array reads{step.read(input), step.read(node, 1)};
    EpilogueDraft draft(*postOps, true, step.read(node, 2), step);
    step.writeResult(chain.back(), input.layout);
    const Size count = elementCount(extents);
    const kernels::GroupNorm kernel(step.processorFor(0, 4 * count),
                                    {extents[0], count / extents[0] / extents[1], extents[1],
                                     ops::normalisedRuns(node).count / extents[0]},
                                    node.real("epsilon"));
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(reads[0].in(buffers), reads[1].in(buffers), buffers.out<float>(), draft.in(buffers), scratch);
    });
    return true;
}

bool lowerRowNorm(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    if (chain.size() > 1 || !isPlainRowNorm(node))
        return false;
    NativeStep step(tools, "layer_normalization", "row_norm");
    const std::array reads{step.read(node, 0), step.read(node, 1), step.read(node, 2)};
    step.writeResult(node, nullptr);
    step.add(0, [reads, norm = rowNormOf(node), rows = ops::normalisedRuns(node).count,
                 processor = step.processorFor(0, 5 * elementCount(node.extents(0)))](
                    const KernelBuffers& buffers, float*) mutable {
        norm.scale = reads[1].in(buffers);
        norm.bias = reads[2].in(buffers);
        kernels::normaliseRows(processor, norm, rows, reads[0].in(buffers), buffers.out<float>());
    });
    return true;
}

bool lowerRowNormGradient(const NodeContext& context, const NativeTools& tools) {
    const BackwardOf& of = *context.node().backwardOf;
    const NodeContext forward = context.forward();
    if (!isPlainRowNorm(forward))
        return false;
    NativeStep step(tools, "layer_normalization", "row_norm");
    const std::array reads{step.read(context, 0), step.read(context, 1),
                           step.read(context, of.gradOutputPort())};
    step.writeAll(context);
    const auto [rows, length] = ops::normalisedRuns(forward);
    const kernels::RowNormGradient kernel(step.processorFor(0, 8 * rows * length), rows, length);
    step.add(kernel.scratchSize(), [kernel, reads, norm = rowNormOf(forward),
                                    ports = of.ports](const KernelBuffers& buffers, float* scratch) mutable {
        norm.scale = reads[1].in(buffers);
        kernel(norm, reads[0].in(buffers), reads[2].in(buffers),
               {gradientIn(buffers, ports, 0), gradientIn(buffers, ports, 1), gradientIn(buffers, ports, 2)},
               scratch);
    });
    return true;
}

bool lowerSoftmax(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    if (!node.node().is("Softmax") || chain.size() > 1)
        return false;
    const ops::AxisSplit split = ops::softmaxSplit(node);
    if (split.inner != 1)
        return false;
    NativeStep step(tools, "softmax", "softmax");
    const Address input = step.read(node, 0);
    step.writeResult(node, nullptr);
    const kernels::Processor processor = step.processorFor(0, 8 * split.outer * split.length);
    step.add(0, [=](const KernelBuffers& buffers, float*) {
        kernels::softmaxRows(processor, split.outer, split.length, input.in(buffers), buffers.out<float>());
    });
    return true;
}

} // namespace ty::cpu::native
