#include "engine/ir/portable_kernel.h"

#include "engine/core/aligned_bytes.h"

#include <algorithm>

namespace ty {
namespace {

TensorType widened(TensorType type) {
    type.element = isHalf(type.element) ? ElementType::F32 : type.element;
    std::ranges::transform(type.entries, type.entries.begin(), widened);
    return type;
}

/// A copy of one value in which f32 stands for the half floats.
class WideCopy {
public:
    explicit WideCopy(const TensorType& type)
        : original_(leavesOf(type)), wide_(leavesOf(widened(type))), memory_(bytesOf(widened(type))) {}

    std::byte* data() const { return memory_.data(); }
    void fillFrom(const std::byte* original) const { convert(original_, original, wide_, data()); }
    void roundInto(std::byte* original) const { convert(wide_, data(), original_, original); }

private:
    static void convert(const std::vector<Leaf>& fromLeaves, const std::byte* source,
                        const std::vector<Leaf>& toLeaves, std::byte* target) {
        for (std::size_t index = 0; index < fromLeaves.size(); ++index) {
            const Leaf& from = fromLeaves[index];
            const Leaf& to = toLeaves[index];
            if (from.element == to.element) {
                std::copy_n(source + from.offset, from.count * bytesOf(from.element), target + to.offset);
                continue;
            }
            for (std::int64_t at = 0; at < from.count; ++at)
                storeElement(to.element, target + to.offset, at,
                             loadElement(from.element, source + from.offset, at));
        }
    }

    std::vector<Leaf> original_;
    std::vector<Leaf> wide_;
    AlignedBytes memory_;
};

struct WideningKernel {
    Kernel kernel;
    std::map<int, WideCopy> inputs;
    std::map<int, WideCopy> outputs;
    KernelBuffers wide;

    void run(const KernelBuffers& buffers) {
        std::ranges::copy(buffers.inputs, wide.inputs.begin());
        std::ranges::copy(buffers.outputs, wide.outputs.begin());
        for (const auto& [port, copy] : inputs) {
            if (buffers.inputs[port]) {
                copy.fillFrom(buffers.inputs[port]);
                wide.inputs[port] = copy.data();
            }
        }
        for (const auto& [port, copy] : outputs)
            wide.outputs[port] = copy.data();
        kernel(wide);
        for (const auto& [port, copy] : outputs)
            copy.roundInto(buffers.outputs[port]);
    }
};

} // namespace

Kernel portableKernel(const NodeContext& context) {
    const Node& node = context.node();
    const auto widening = std::make_shared<WideningKernel>();
    for (int port = 0; port < node.inputCount() && !context.definition().takes.halves; ++port) {
        if (context.has(port) && holds(context.type(port), isHalf))
            widening->inputs.emplace(port, context.type(port));
    }
    if (widening->inputs.empty())
        return context.definition().kernel(context);

    const std::vector<TensorType> results = context.outputTypes();
    for (int port = 0; port < node.outputCount(); ++port) {
        if (holds(results[port], isHalf))
            widening->outputs.emplace(port, results[port]);
    }
    widening->kernel = context.definition().kernel(context.withTypes(widened));
    widening->wide.inputs.resize(node.inputs.size());
    widening->wide.outputs.resize(node.outputs.size());
    return [widening](const KernelBuffers& buffers) { widening->run(buffers); };
}

std::vector<Tensor> evaluate(const NodeContext& context) {
    KernelBuffers buffers;
    for (int port = 0; port < context.node().inputCount(); ++port)
        buffers.inputs.push_back(context.constant(port) ? context.constant(port)->bytes().data() : nullptr);
    if (context.definition().dynamicShapeKernel)
        return context.definition().dynamicShapeKernel(context)(buffers);

    const std::vector<TensorType> types = context.outputTypes();
    std::vector<AlignedBytes> memory;
    for (const TensorType& type : types)
        buffers.outputs.push_back(memory.emplace_back(bytesOf(type)).data());
    // The kernel owns the strings that it produces, so it must stay alive until they are copied.
    const Kernel kernel = portableKernel(context);
    kernel(buffers);
    std::vector<Tensor> results;
    results.reserve(types.size());
    for (std::size_t port = 0; port < types.size(); ++port)
        results.emplace_back(TensorView{types[port], buffers.outputs[port]});
    return results;
}

} // namespace ty
