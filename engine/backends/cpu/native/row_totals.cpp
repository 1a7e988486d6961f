// Softmax, sums and means along the last axes of a row-major tensor.

#include "engine/backends/cpu/native/native_step.h"
#include "engine/kernels/elementwise.h"
#include "engine/ops/common/softmax.h"

#include <algorithm>

namespace ty::cpu::native {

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

bool lowerRowSums(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const bool isMean = node.node().is("ReduceMean");
    if ((!isMean && !node.node().is("ReduceSum")) || chain.size() > 1)
        return false;
    const std::set<int> axes = ops::chosenAxes(node);
    const Size count = elementCount(node.extents(0));
    const Size rows = elementCount(node.outputExtents());
    // oneDNN reads other layouts without a reorder.
    if (axes.empty() || *axes.begin() + std::ssize(axes) != node.type(0).rank() ||
        (tools.builder.inputInCurrentLayout(node.node(), 0).layout && !tools.avoidsNewCode()))
        return false;
    NativeStep step(tools, isMean && *axes.begin() == 2 ? "pooling" : "reduction", "row_sums");
    const Address input = step.read(node, 0);
    step.writeResult(node, nullptr);
    const Size length = count / rows;
    const float divisor = isMean ? static_cast<float>(length) : 1;
    const kernels::Processor processor = step.processorFor(0, count);
    step.add(0, [=](const KernelBuffers& buffers, float*) {
        kernels::sumEachRow(processor, rows, length, divisor, input.in(buffers), buffers.out<float>());
    });
    return true;
}

} // namespace ty::cpu::native
