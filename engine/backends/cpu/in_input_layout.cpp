#include "engine/backends/cpu/in_input_layout.h"
#include "engine/backends/cpu/layouts.h"
#include "engine/ir/portable_kernel.h"

namespace ty::cpu {
namespace {

/// Whether the node converts between f32 and int8 or bf16, in the same way for every element.
bool retypesEachElement(const NodeContext& context) {
    const Node& node = context.node();
    const QuantisedRole role = context.traits().quantised;
    const bool hasOneScale =
        (role == QuantisedRole::Quantiser || role == QuantisedRole::Dequantiser) &&
        (!context.has(1) || (context.integer("block_size") == 0 && elementCount(context.extents(1)) == 1));
    if (!hasOneScale && !node.is("Cast"))
        return false;
    ElementType lowPrecision = context.element();
    ElementType wide = context.outputTypes()[0].element;
    if (lowPrecision == ElementType::F32)
        std::swap(lowPrecision, wide);
    return wide == ElementType::F32 &&
           (node.is("Cast") ? lowPrecision == ElementType::BF16 : isEightBitInteger(lowPrecision));
}

bool isScalarActivation(const NodeContext& context) {
    const std::optional<kernels::PostOp> postOp = context.postOp();
    return postOp && postOp->operation == kernels::Operation::Scalar && context.element() == ElementType::F32;
}

/// The slot must have strides.
LayoutPtr layoutLike(const Slot& slot, const Extents& extents, ElementType element) {
    const std::optional<Extents> strides = stridesOf(slot);
    const std::optional<LayoutPtr> layout =
        strides ? stridedLayout(extents, *strides, element) : std::nullopt;
    if (!layout)
        throw std::logic_error("a result cannot take the layout of its input");
    return *layout;
}

} // namespace

bool lowerInInputLayout(const NodeContext& context, PlanBuilder& builder) {
    const Node& node = context.node();
    const bool retypes = retypesEachElement(context);
    if ((!retypes && !isScalarActivation(context)) || !node.wire(0) ||
        !stridesOf(builder.inputInCurrentLayout(node, 0)))
        return false;
    const Slot input = builder.input(node, 0);
    StepDraft step{.kind = !retypes          ? "eltwise"
                           : node.is("Cast") ? "cast"
                                             : "quantization",
                   .impl = retypes ? "own:retype" : std::string(portableImpl),
                   .reads = {input}};
    for (int port = 1; port < node.inputCount(); ++port)
        step.reads.push_back(node.hasInput(port) ? std::optional(builder.input(node, port)) : std::nullopt);
    for (const TensorType& type : context.outputTypes()) {
        const Extents extents = toExtents(type.shape);
        const LayoutPtr layout =
            step.writes.empty() && input.layout ? layoutLike(input, extents, type.element) : nullptr;
        step.writes.push_back(builder.allocate(type.element, extents, layout));
        builder.define({node.id, static_cast<int>(step.writes.size()) - 1}, step.writes.back());
    }
    step.run = [kernel = portableKernel(context)](const KernelBuffers& buffers, std::byte*) {
        kernel(buffers);
    };
    builder.addStep(std::move(step));
    return true;
}

} // namespace ty::cpu
