#include "engine/ir/portable_kernel.h"
#include "engine/onednn/narrow/narrow_layers.h"
#include "engine/onednn/views.h"

namespace ty::onednn {
namespace {

/// Then its portable kernel treats all elements alike, so their order does not matter to it.
bool retypesEachElement(const NodeContext& context) {
    const Node& node = context.node();
    const bool hasOneScale = (node.is("QuantizeLinear") || node.is("DequantizeLinear")) &&
                             context.integer("block_size") == 0 && elementCount(context.extents(1)) == 1;
    if (!hasOneScale && !node.is("DynamicQuantizeLinear") && !node.is("Cast"))
        return false;
    ElementType narrow = context.element();
    ElementType wide = context.outputTypes()[0].element;
    if (narrow == ElementType::F32)
        std::swap(narrow, wide);
    return wide == ElementType::F32 && (node.is("Cast") ? narrow == ElementType::BF16 : isByte(narrow));
}

} // namespace

bool lowerRetyping(const NodeContext& context, SegmentBuilder& builder) {
    const Node& node = context.node();
    if (!retypesEachElement(context) || !node.wire(0) || !stridesOf(builder.inputAsItIs(node, 0)))
        return false;
    const Slot input = builder.input(node, 0);
    StepDraft step{.kind = node.is("Cast") ? "cast" : "quantization", .impl = "own:retype", .reads = {input}};
    for (int port = 1; port < node.inputCount(); ++port)
        step.reads.push_back(node.hasInput(port) ? std::optional(builder.input(node, port)) : std::nullopt);
    for (const TensorType& type : context.outputTypes()) {
        const bool keepsLayout = step.writes.empty() && input.layout;
        step.writes.push_back(
            builder.allocate(type.element, toExtents(type.shape),
                             keepsLayout ? layoutOf(retyped(descOf(input), type.element)) : nullptr));
        builder.define({node.id, static_cast<int>(step.writes.size()) - 1}, step.writes.back());
    }
    step.bind = [kernel = portableKernel(context)](const KernelBuffers& buffers, std::byte*) {
        return [kernel, buffers] { kernel(buffers); };
    };
    builder.addStep(std::move(step));
    return true;
}

} // namespace ty::onednn
