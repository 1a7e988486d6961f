// Max and average pooling, and the gradient of the first.

#include "engine/kernels/pooling.h"
#include "engine/backends/cpu/native/post_ops.h"
#include "engine/backends/cpu/native/windows.h"
#include "engine/backends/cpu/views.h"
#include "engine/kernels/training/layer_gradients.h"
#include "engine/ops/common/window.h"

namespace ty::cpu::native {
namespace {

kernels::Pool poolOf(const NodeContext& node) {
    if (node.traits().pool == PoolKind::Maximum)
        return kernels::Pool::Maximum;
    return node.flag("count_include_pad") ? kernels::Pool::MeanWithPadding : kernels::Pool::Mean;
}

/// Empty unless the node is a pool that the kernels compute.
std::optional<kernels::TapWindow> poolingWindowOf(const NodeContext& node) {
    const bool averages = node.node().is("AveragePool") && node.flag("divide");
    if ((!averages && node.traits().pool != PoolKind::Maximum) || node.node().outputCount() > 1 ||
        node.element() != ElementType::F32)
        return std::nullopt;
    // A dilated window may miss the input, and the overhang of `ceil_mode` does not count as padding.
    const auto isIrregular = [&](const ops::WindowAxis& axis) {
        return axis.dilation != 1 ||
               (poolOf(node) == kernels::Pool::MeanWithPadding && axis.overhang() > axis.padEnd);
    };
    return std::ranges::any_of(ops::windowOf(node), isIrregular) ? std::nullopt : tapWindowOf(node);
}

} // namespace

bool lowerPooling(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    std::optional<kernels::TapWindow> window = poolingWindowOf(node);
    const std::optional<std::vector<NodePostOp>> followers = window ? postOpsAfterHead(chain) : std::nullopt;
    // oneDNN has the gradient of a mean, and takes its layout from its forward primitive.
    if (!window || !followers || (node.node().feedsBackward && poolOf(node) != kernels::Pool::Maximum) ||
        (!usualLayoutNear(tools.builder.inputInCurrentLayout(node.node(), 0)) && !tools.takesEveryCase()))
        return false;
    std::vector<kernels::PostOp> postOps(followers->size());
    std::ranges::transform(*followers, postOps.begin(), &NodePostOp::postOp);
    if (std::ranges::any_of(postOps, &kernels::PostOp::hasOperand))
        return false;

    NativeStep step(tools, "pooling", "pool");
    const RowsAddress input = step.readRows(node, 1);
    window->inputStride = input.stride;
    const ResultRows result = step.writePixels(chain.back());
    const kernels::Pooling kernel(
        step.processorFor(0, elementCount(node.outputExtents()) * window->sizes.taps()), *window,
        poolOf(node));
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel(input.data.in(buffers), result.in(buffers), postOps, scratch);
    });
    return true;
}

bool lowerMaxPoolGradient(const NodeContext& context, const NativeTools& tools) {
    const BackwardOf& of = *context.node().backwardOf;
    const NodeContext forward = context.forward();
    const std::optional<kernels::TapWindow> window = poolingWindowOf(forward);
    if (!window || poolOf(forward) != kernels::Pool::Maximum ||
        tools.builder.savedForBackward().contains(of.node.id))
        return false;
    NativeStep step(tools, "pooling", "pool");
    const LayoutPtr layout = channelsLastLayout(forward.extents(0));
    const Address input = step.read(context, 0, layout);
    const Address gradOutput =
        step.read(context, of.gradOutputPort(), channelsLastLayout(forward.outputExtents()));
    step.writeResult(context, layout);
    const kernels::MaxPoolGradient kernel(step.processorFor(0, 3 * elementCount(forward.extents(0))),
                                          *window);
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel(input.in(buffers), gradOutput.in(buffers), buffers.out<float>(), scratch);
    });
    return true;
}

} // namespace ty::cpu::native
