#include "engine/kernels/recurrence.h"
#include "engine/backends/cpu/native/native_step.h"
#include "engine/ops/common/recurrent.h"

namespace ty::cpu::native {

bool lowerRecurrence(Chain chain, const NativeTools& tools) {
    using Port = ops::RecurrentPort;
    const NodeContext& node = chain.front();
    const bool hasKernel =
        node.node().is("LSTM") || (node.node().is("GRU") && node.flag("linear_before_reset"));
    if (!hasKernel || chain.size() > 1 || !ops::isPlainRecurrence(node))
        return false;
    const auto [steps, batch, features, hidden, directions, gates] = ops::recurrentSizes(node);
    NativeStep step(tools, "rnn", "recurrence");
    const kernels::Recurrence kernel(
        step.processorFor(node.definition().flops(node), 0),
        {steps, batch, features, hidden, directions, gates, node.get<std::string>("direction") == "reverse"});
    if (!kernel.isWorthwhile())
        return false;

    const std::array reads{
        step.read(node, 0),
        step.readPacked(*node.constant(Port::weights), "recurrence", kernel.packedWeightsSize(),
                        [&](const float* from, float* to) { kernel.packWeights(from, to); }),
        step.readPacked(*node.constant(Port::recurrence), "recurrence", kernel.packedRecurrenceSize(),
                        [&](const float* from, float* to) { kernel.packRecurrence(from, to); }),
        step.read(node, Port::bias),
        step.read(node, Port::firstHidden),
        step.read(node, Port::firstCell)};
    for (int port = 0;
         const TensorType& type : node.outputTypes() | std::views::take(node.node().outputCount())) {
        const Slot result = tools.builder.allocate(ElementType::F32, toExtents(type.shape), nullptr);
        step.write(result);
        tools.builder.define({node.node().id, port++}, result);
    }
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel({reads[0].in(buffers), reads[1].in(buffers), reads[2].in(buffers), reads[3].in(buffers),
                reads[4].in(buffers), reads[5].in(buffers), buffers.out<float>(), buffers.out<float>(1),
                buffers.out<float>(2)},
               scratch);
    });
    return true;
}

} // namespace ty::cpu::native
