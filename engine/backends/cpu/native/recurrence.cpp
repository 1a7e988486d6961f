// LSTM and GRU layers, and their gradients.

#include "engine/backends/cpu/native/native_step.h"
#include "engine/kernels/training/recurrence_gradient.h"
#include "engine/ops/common/recurrent.h"

namespace ty::cpu::native {
namespace {

using Port = ops::RecurrentPort;

/// Empty unless the node is a layer that the kernels compute.
std::optional<kernels::RecurrenceSizes> recurrenceOf(const NodeContext& node) {
    const bool isLstm = node.node().is("LSTM");
    if ((!isLstm && !(node.node().is("GRU") && node.flag("linear_before_reset"))) || !ops::hasPlainCell(node))
        return std::nullopt;
    const auto [steps, batch, features, hidden, directions, gates] = ops::recurrentSizes(node);
    return kernels::RecurrenceSizes{steps,
                                    batch,
                                    features,
                                    hidden,
                                    directions,
                                    isLstm ? kernels::CellKind::Lstm : kernels::CellKind::Gru,
                                    node.get<std::string>("direction") == "reverse",
                                    node.flag("layout")};
}

} // namespace

bool lowerRecurrence(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const std::optional<kernels::RecurrenceSizes> sizes = recurrenceOf(node);
    if (!sizes || chain.size() > 1)
        return false;
    NativeStep step(tools, "rnn", "recurrence");
    const kernels::Recurrence kernel(step.processorFor(node.definition().flops(node), 0), *sizes);
    const bool isTrained = node.node().feedsBackward;
    if (!kernel.isWorthwhile() && !isTrained && ops::isPlainRecurrence(node))
        return false;

    const std::array reads{
        step.read(node, 0),
        step.readPacked(node, Port::weights, "recurrence", kernel.packedWeightsSize(),
                        [kernel](const float* from, float* to) { kernel.packWeights(from, to); }),
        step.readPacked(node, Port::recurrence, "recurrence", kernel.packedRecurrenceSize(),
                        [kernel](const float* from, float* to) { kernel.packRecurrence(from, to); }),
        step.read(node, Port::bias),
        step.read(node, Port::firstHidden),
        step.read(node, Port::firstCell)};
    step.writeAll(node);
    if (isTrained) {
        const Slot records = tools.builder.allocate(ElementType::F32, {sizes->recordsSize()}, nullptr);
        step.write(records);
        tools.builder.savedForBackward()[node.node().id] = {.slots = {{0, records}}};
    }
    step.add(kernel.scratchSize(), [=, results = node.node().outputCount()](const KernelBuffers& buffers,
                                                                            float* scratch) {
        const auto result = [&](int port) { return port < results ? buffers.out<float>(port) : nullptr; };
        kernel({reads[0].in(buffers), reads[1].in(buffers), reads[2].in(buffers), reads[3].in(buffers),
                reads[4].in(buffers), reads[5].in(buffers), result(0), result(1), result(2),
                buffers.out<float>(results)},
               scratch);
    });
    return true;
}

bool lowerRecurrenceGradient(const NodeContext& context, const NativeTools& tools) {
    const BackwardOf& of = *context.node().backwardOf;
    const std::optional<kernels::RecurrenceSizes> sizes = recurrenceOf(context.forward());
    const auto saved = tools.builder.savedForBackward().find(of.node.id);
    if (!sizes || saved == tools.builder.savedForBackward().end() || saved->second.description.has_value())
        return false;
    NativeStep step(tools, "rnn", "recurrence");
    const std::array reads{step.read(context, 0), step.read(context, Port::weights),
                           step.read(context, Port::recurrence), step.read(saved->second.slots.at(0))};
    std::array<Address, 3> gradOutputs;
    gradOutputs.at(of.result) = step.read(context, of.gradOutputPort());
    step.writeAll(context);
    const kernels::RecurrenceGradient kernel(step.processorFor(2 * context.definition().flops(context), 0),
                                             *sizes);
    step.add(kernel.scratchSize(), [=, ports = of.ports](const KernelBuffers& buffers, float* scratch) {
        const auto to = [&](int port) { return gradientIn(buffers, ports, port); };
        kernel({reads[0].in(buffers), reads[1].in(buffers), reads[2].in(buffers), reads[3].in(buffers),
                gradOutputs[0].in(buffers), gradOutputs[1].in(buffers), gradOutputs[2].in(buffers), to(0),
                to(Port::weights), to(Port::recurrence), to(Port::bias), to(Port::firstHidden),
                to(Port::firstCell)},
               scratch);
    });
    return true;
}

} // namespace ty::cpu::native
