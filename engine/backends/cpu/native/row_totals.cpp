// Softmax along the last axes of a row-major tensor, and sums and means along adjacent axes.

#include "engine/backends/cpu/native/native_step.h"
#include "engine/kernels/elementwise.h"
#include "engine/ops/common/softmax.h"

#include <algorithm>

namespace ty::cpu::native {

namespace {

void addColumnSums(const NodeContext& node, const NativeTools& tools, Size columns, bool isMean) {
    NativeStep step(tools, "reduction", "column_sums");
    const Address input = step.read(node, 0);
    step.writeResult(node, nullptr);
    const Size count = elementCount(node.extents(0));
    const Size sums = elementCount(node.outputExtents());
    const Size rows = count / sums;
    const kernels::ColumnSums kernel(step.processorFor(0, count), sums / columns, rows, columns,
                                     isMean ? static_cast<float>(rows) : 1);
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel(input.in(buffers), buffers.out<float>(), scratch);
    });
}

} // namespace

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

bool lowerSums(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const bool isMean = node.node().is("ReduceMean");
    if ((!isMean && !node.node().is("ReduceSum")) || chain.size() > 1)
        return false;
    const std::set<int> axes = ops::chosenAxes(node);
    const Size count = elementCount(node.extents(0));
    const Size rows = elementCount(node.outputExtents());
    // oneDNN reads other layouts without a reorder.
    if (axes.empty() || *axes.rbegin() - *axes.begin() + 1 != std::ssize(axes) ||
        (tools.builder.inputInCurrentLayout(node.node(), 0).layout && !tools.avoidsNewCode()))
        return false;
    const Extents extents = node.extents(0);
    if (const Size columns = elementCount(std::span(extents).subspan(*axes.rbegin() + 1)); columns > 1) {
        addColumnSums(node, tools, columns, isMean);
        return true;
    }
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
