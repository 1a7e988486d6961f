// Internal operators for the gradient of a Loop.

#include "engine/ops/training/loop_steps.h"

#include "engine/core/random.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

/// A total is a value that a reversed Loop carries in memory of its own, and that its body only adds to.
std::byte* totalAt(const KernelBuffers& buffers, int port) {
    return const_cast<std::byte*>(buffers.inputs[port]);
}

void addElements(ElementType element, std::byte* total, const std::byte* part, std::int64_t count) {
    if (isHalf(element)) {
        for (std::int64_t at = 0; at < count; ++at)
            storeElement(element, total, at,
                         loadElement(element, total, at) + loadElement(element, part, at));
        return;
    }
    withFloatType(element, [&]<class T>(T) {
        auto* sums = reinterpret_cast<T*>(total);
        const auto* terms = reinterpret_cast<const T*>(part);
#pragma omp simd
        for (std::int64_t at = 0; at < count; ++at)
            sums[at] += terms[at];
    });
}

Kernel addToTotalKernel(const NodeContext& context) {
    if (context.type(0) != context.type(1))
        throw std::logic_error("a gradient does not have the type of its total");
    std::vector<Leaf> leaves = leavesOf(context.type(0));
    std::erase_if(leaves, [](const Leaf& leaf) { return !isFloat(leaf.element); });
    return [leaves](const KernelBuffers& buffers) {
        for (const Leaf& leaf : leaves)
            addElements(leaf.element, totalAt(buffers, 0) + leaf.offset, buffers.inputs[1] + leaf.offset,
                        leaf.count);
    };
}

/// Backward kernels know no half floats, so this one goes through f32 copies.
Kernel halfBackwardToTotalKernel(const NodeContext& context) {
    const BackwardOf& of = *context.node().backwardOf;
    const NodeContext forward = context.forward().withTypes([](TensorType type) {
        type.element = isHalf(type.element) ? ElementType::F32 : type.element;
        return type;
    });
    return [kernel = of.definition->backward(forward), element = context.element(), result = of.result,
            totalPort = of.outputPort(), gradients = std::vector<std::byte*>(of.outputPort()),
            inputs = std::vector<const std::byte*>(),
            gradient = std::vector<float>(elementCount(context.extents(0))),
            gradOutput = std::vector<float>(elementCount(context.extents(of.gradOutputPort())))](
               const KernelBuffers& buffers) mutable {
        for (std::int64_t at = 0; at < std::ssize(gradOutput); ++at)
            gradOutput[at] = static_cast<float>(loadElement(element, buffers.inputs.back(), at));
        std::ranges::fill(gradient, 0);
        inputs = buffers.inputs;
        inputs.back() = reinterpret_cast<const std::byte*>(gradOutput.data());
        gradients[0] = reinterpret_cast<std::byte*>(gradient.data());
        kernel({inputs, gradients, result});
        std::byte* total = totalAt(buffers, totalPort);
        for (std::int64_t at = 0; at < std::ssize(gradient); ++at) {
            if (gradient[at] != 0)
                storeElement(element, total, at, loadElement(element, total, at) + gradient[at]);
        }
    };
}

Kernel backwardToTotalKernel(const NodeContext& context) {
    if (!isFloat(context.element()))
        return [](const KernelBuffers&) {};
    if (isHalf(context.element()))
        return halfBackwardToTotalKernel(context);
    const BackwardOf& of = *context.node().backwardOf;
    return
        [kernel = of.definition->backward(context.forward()), result = of.result, totalPort = of.outputPort(),
         gradients = std::vector<std::byte*>(of.outputPort())](const KernelBuffers& buffers) mutable {
            gradients[0] = totalAt(buffers, totalPort);
            kernel({buffers.inputs, gradients, result});
        };
}

Kernel iterationSeedKernel(const NodeContext& context) {
    return [own = context.integer("seed"), stream = context.integer("stream")](const KernelBuffers& buffers) {
        std::uint64_t seed = *buffers.in<std::uint64_t>(0);
        for (const std::int64_t index : {own, stream, *buffers.in<std::int64_t>(1)})
            seed = static_cast<std::uint64_t>(uniformAt(seed, index) * 0x1p53);
        *buffers.out<std::uint64_t>() = seed;
    };
}

Types inferRecomputedLike(const NodeContext& context) {
    if (isConcrete(context.type(0)) && isConcrete(context.type(1)) && context.type(0) != context.type(1))
        fail("it was {}, but {} when the iteration was computed again for its gradient",
             toString(context.type(0)), toString(context.type(1)));
    return {context.type(1)};
}

AttributeSpec wholeNumber(std::string name) { return integerAttribute(std::move(name), "", 0, {}); }

void addLoopStep(Registry& registry, Operator definition) {
    definition.domain = ownDomain;
    definition.title = definition.type;
    definition.takes = anyValue;
    definition.isInternal = true;
    if (definition.outputs.empty())
        definition.infer = [](const NodeContext&) { return Types(); };
    registry.add(std::move(definition));
}

} // namespace

void addLoopSteps(Registry& registry) {
    addLoopStep(registry, {.type = std::string(own::keepCarried.type),
                           .outputs = {},
                           .attributes = {{.name = "carried", .kind = AttributeKind::IntegerList}}});
    addLoopStep(
        registry,
        {.type = std::string(own::reverseOf.type), .outputs = {}, .attributes = {wholeNumber("loop")}});
    addLoopStep(registry, {.type = std::string(own::keptValue.type),
                           .inputs = {{"model"}},
                           .attributes = {wholeNumber("carried")},
                           .infer = [](const NodeContext& context) { return Types{context.type(0)}; }});
    addLoopStep(registry,
                {.type = std::string(own::keptEntry.type),
                 .inputs = {{"table"}},
                 .attributes = {wholeNumber("appends"), {.name = "position"}, wholeNumber("from_end")},
                 .dependsOnRun = [](const NodeContext&) { return true; }});
    // Adds a gradient to a total, in place.
    addLoopStep(registry, {.type = "AddToTotal",
                           .inputs = {{"total"}, {"gradient"}},
                           .outputs = {},
                           .kernel = addToTotalKernel,
                           .flops =
                               [](const NodeContext& context) {
                                   return context.type(0).isTable() ? 0 : flopsPerInputElement(1)(context);
                               },
                           .stepKind = "sum"});
    // A Backward node for an operator that selects elements of input 0. It has a total in the place of the
    // forward output, and adds to just those elements of it.
    addLoopStep(registry, {.type = "BackwardToTotal",
                           .inputs = {{.name = "inputs", .optional = true, .variadic = true}},
                           .outputs = {},
                           .dependsOnRun = registry.get(own::backward.type).dependsOnRun,
                           .kernel = backwardToTotalKernel});
    // The first entries of a table, as many as the model has.
    addLoopStep(registry, {.type = "LeadingEntries",
                           .inputs = {{"table"}, {"model"}},
                           .infer = [](const NodeContext& context) { return Types{context.type(1)}; },
                           .kernel = [](const NodeContext& context) -> Kernel {
                               return [bytes = bytesOf(context.type(1))](const KernelBuffers& buffers) {
                                   std::copy_n(buffers.inputs[0], bytes, buffers.outputs[0]);
                               };
                           },
                           .stepKind = "table"});
    // Passes on the gradient of a recomputed value. Another kernel's rounding could tip a shape that follows
    // from data, so it checks that the shapes still agree.
    addLoopStep(registry, {.type = "RecomputedLike",
                           .traits = {.isView = true},
                           .inputs = {{"gradient"}, {"model"}},
                           .infer = inferRecomputedLike,
                           .kernel = copyingKernel});
    // The seed for one random node in one iteration.
    addLoopStep(registry, {.type = "IterationSeed",
                           .inputs = {{"seed"}, {"iteration"}},
                           .attributes = {wholeNumber("seed"), wholeNumber("stream")},
                           .infer = [](const NodeContext&) { return Types{{ElementType::U64}}; },
                           .kernel = iterationSeedKernel,
                           .stepKind = "seed"});
}

} // namespace ty::ops
