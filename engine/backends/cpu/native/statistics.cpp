// Norms and means.

#include "engine/backends/cpu/native/post_ops.h"
#include "engine/kernels/elementwise.h"
#include "engine/kernels/group_norm.h"
#include "engine/ops/common/normalisation.h"
#include "engine/ops/common/settings.h"

#include <algorithm>

namespace ty::cpu::native {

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
    const bool centres = node.node().is("LayerNormalization");
    if ((!centres && !node.node().is("RMSNormalization")) || chain.size() > 1 ||
        node.node().outputCount() > 1)
        return false;
    const Extents extents = node.extents(0);
    const Extents row(extents.begin() + ops::axisOf(node), extents.end());
    if (node.extents(1) != row || (node.has(2) && node.extents(2) != row))
        return false;
    NativeStep step(tools, "layer_normalization", "row_norm");
    const std::array reads{step.read(node, 0), step.read(node, 1), step.read(node, 2)};
    step.writeResult(node, nullptr);
    step.add(0, [reads, centres, runs = ops::normalisedRuns(node), epsilon = node.real("epsilon"),
                 processor = step.processorFor(0, 5 * elementCount(extents))](const KernelBuffers& buffers,
                                                                              float*) {
        kernels::normaliseRows(processor,
                               {runs.length, reads[1].in(buffers), reads[2].in(buffers), epsilon, centres},
                               runs.count, reads[0].in(buffers), buffers.out<float>());
    });
    return true;
}

bool lowerChannelMeans(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const bool isMean = node.node().is("ReduceMean");
    if ((!isMean && !node.node().is("GlobalAveragePool")) || chain.size() > 1 || node.type(0).rank() < 3 ||
        (isMean && !std::ranges::equal(ops::chosenAxes(node), std::views::iota(2, node.type(0).rank()))))
        return false;
    const Slot input = tools.builder.inputInCurrentLayout(node.node(), 0);
    if (!input.hasLayout(channelsLastLayout(input.extents)))
        return false;
    NativeStep step(tools, "pooling", "channel_means");
    const Address source = step.read(input);
    step.writeResult(node, nullptr);
    const Size count = elementCount(input.extents);
    const Size pixels = count / input.extents[0] / input.extents[1];
    const kernels::ColumnSums kernel(step.processorFor(0, count), input.extents[0], pixels, input.extents[1],
                                     static_cast<float>(pixels));
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel(source.in(buffers), buffers.out<float>(), scratch);
    });
    return true;
}

} // namespace ty::cpu::native
