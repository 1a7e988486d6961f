#include "engine/core/strided_walk.h"
#include "engine/ops/common/elementwise.h"
#include "engine/ops/common/moves.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

Types inferSum(const NodeContext& context) {
    const std::vector<Part> parts = tensorsOf(context);
    TensorType result = parts[0].type;
    if (!isFloat(result.element) && !isInteger(result.element))
        failAt(0, "Sum is not defined for the type {}", nameOf(result.element));
    for (const Part& part : parts)
        result.shape = broadcast(result.shape, part.type.shape);
    return {result};
}

struct Addend {
    Part part;
    StridedWalk<2> walk; ///< Gives matching offsets in the addend and the result.
};

std::vector<Addend> addendsOf(const NodeContext& context) {
    const Extents extents = context.outputExtents();
    std::vector<Addend> addends;
    for (const Part& part : tensorsOf(context))
        addends.push_back(
            {part,
             {extents,
              {broadcastStrides(toExtents(part.type.shape), extents.size()), rowMajorStrides(extents)}}});
    return addends;
}

Kernel sumKernel(const NodeContext& context) {
    return withNativeType(context.outputTypes()[0].element, [&]<class T>(T) -> Kernel {
        return [addends = addendsOf(context),
                count = elementCount(context.outputExtents())](const KernelBuffers& buffers) {
            T* result = buffers.out<T>();
            std::fill_n(result, count, T{});
            for (const auto& [part, walk] : addends) {
                const auto* values = reinterpret_cast<const T*>(buffers.inputs[part.port] + part.offset);
                walk.run([&](const auto& at) {
                    result[at[1]] = static_cast<T>(wrapping(result[at[1]]) + wrapping(values[at[0]]));
                });
            }
        };
    });
}

BackwardKernel sumBackward(const NodeContext& context) {
    return withFloatType(context.outputTypes()[0].element, [&]<class T>(T) -> BackwardKernel {
        return [addends = addendsOf(context)](const BackwardBuffers& buffers) {
            for (const auto& [part, walk] : addends) {
                if (!buffers.gradients[part.port])
                    continue;
                auto* gradient = reinterpret_cast<T*>(buffers.gradients[part.port] + part.offset);
                walk.run([&](const auto& at) { gradient[at[0]] += buffers.gradOutput<T>()[at[1]]; });
            }
        };
    });
}

void differentiateSum(GradientBuilder& builder) {
    // A single input may be a table, so it needs the backward kernel. Separate inputs get gradOutput itself,
    // which costs nothing unless they were broadcast.
    if (builder.context().node().inputCount() == 1) {
        builder.giveByKernel({0}, {});
        return;
    }
    for (const int port : builder.wantedPorts())
        builder.give(port, [&] { return builder.shapedLike("SumLike", builder.gradOutput(), port); });
}

} // namespace

void addSum(Registry& registry) {
    registry.add({
        .type = "Sum",
        .traits = {.isElementwise = true, .postOp = binaryPostOp(Operation::Add)},
        .title = "Sum",
        .namePrefix = "sum",
        .category = Category::Combine,
        .aliases = {"CAddTable", "AddN"},
        .help = "Adds any number of tensors, or the entries of one table, broadcasting as NumPy does.",
        .inputs = {{.name = "inputs", .variadic = true}},
        .takes = {.tables = true},
        .infer = inferSum,
        .kernel = sumKernel,
        .flops =
            [](const NodeContext& context) {
                return static_cast<double>(elementCount(context.outputExtents())) *
                       static_cast<double>(tensorsOf(context).size() - 1);
            },
        .gradient = differentiateSum,
        .backward = sumBackward,
    });
}

} // namespace ty::ops
