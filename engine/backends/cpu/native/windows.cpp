#include "engine/backends/cpu/native/windows.h"

#include "engine/backends/cpu/views.h"
#include "engine/kernels/pooling.h"
#include "engine/ops/common/window.h"

#include <algorithm>

namespace ty::cpu::native {

std::optional<kernels::TapWindow> tapWindowOf(const NodeContext& node) {
    const bool isTransposed = node.traits().layer == LayerKind::TransposedConvolution;
    ops::Window axes = isTransposed ? ops::transposedWindowOf(node) : ops::windowOf(node);
    if (axes.size() == 1)
        axes.emplace(axes.begin());
    if (axes.size() != 2 || elementCount(node.outputExtents()) == 0)
        return std::nullopt;
    const auto slidingAxisOf = [isTransposed](const ops::WindowAxis& axis) {
        kernels::SlidingAxis sliding{axis.input.size(), axis.output.size(), axis.kernel,
                                     axis.stride,       axis.padBegin,      axis.dilation};
        if (isTransposed)
            std::swap(sliding.input, sliding.output);
        return sliding;
    };
    const Extents extents = node.extents(0);
    const kernels::TapWindow window{
        .sizes = {extents[0], extents[1], slidingAxisOf(axes[0]), slidingAxisOf(axes[1])},
        .isTransposed = isTransposed};
    return kernels::TapBlocks::suits(window) ? std::optional(window) : std::nullopt;
}

bool lowerPooling(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const bool averages = node.node().is("AveragePool");
    if ((!averages && !node.node().is("MaxPool") && !node.node().is("GlobalMaxPool")) || chain.size() > 1 ||
        node.node().outputCount() > 1 || node.element() != ElementType::F32 ||
        (averages && !node.flag("divide")))
        return false;
    const bool countsPadding = averages && node.flag("count_include_pad");
    // A dilated window may miss the input, and the overhang of `ceil_mode` does not count as padding.
    const auto isIrregular = [&](const ops::WindowAxis& axis) {
        return axis.dilation != 1 || (countsPadding && axis.overhang() > axis.padEnd);
    };
    std::optional<kernels::TapWindow> window = tapWindowOf(node);
    if (!window || std::ranges::any_of(ops::windowOf(node), isIrregular) ||
        (!usualLayoutNear(tools.builder.inputInCurrentLayout(node.node(), 0)) && !tools.avoidsNewCode()))
        return false;

    NativeStep step(tools, "pooling", "pool");
    const RowsAddress input = step.readRows(node, 1);
    window->inputStride = input.stride;
    step.writeResult(node, channelsLastLayout(node.outputExtents()));
    const kernels::Pooling kernel(
        step.processorFor(0, elementCount(node.outputExtents()) * window->sizes.taps()), *window,
        !averages       ? kernels::Pool::Maximum
        : countsPadding ? kernels::Pool::MeanWithPadding
                        : kernels::Pool::Mean);
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel(input.data.in(buffers), buffers.out<float>(), scratch);
    });
    return true;
}

} // namespace ty::cpu::native
