// Internal operators that appear only in the backward pass.

#include "engine/core/strided_walk.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

Types inferBackward(const NodeContext& context) {
    Types types;
    for (const int port : context.node().backwardOf->ports)
        types.push_back(context.type(port));
    return types;
}

/// Types that depend on the run are unknown when the backward pass is built, so it may ask for the gradient
/// of a value that is not a float. Returns a kernel that writes zeros if no output holds floats.
std::optional<Kernel> zerosUnlessFloat(const NodeContext& context) {
    const Types types = context.outputTypes();
    if (std::ranges::any_of(types, [](const TensorType& type) { return holds(type, isFloat); }))
        return std::nullopt;
    return [types](const KernelBuffers& buffers) {
        for (std::size_t output = 0; output < types.size(); ++output)
            std::fill_n(buffers.outputs[output], bytesOf(types[output]), std::byte{0});
    };
}

Kernel backwardKernel(const NodeContext& context) {
    if (std::optional<Kernel> zeros = zerosUnlessFloat(context))
        return *zeros;
    const BackwardOf& of = *context.node().backwardOf;
    std::vector<std::size_t> sizes;
    for (const TensorType& type : inferBackward(context))
        sizes.push_back(bytesOf(type));
    return [kernel = of.definition->backward(context.forward()), ports = of.ports, result = of.result, sizes,
            gradients =
                std::make_shared<std::vector<std::byte*>>(of.outputPort())](const KernelBuffers& buffers) {
        for (std::size_t output = 0; output < ports.size(); ++output) {
            std::fill_n(buffers.outputs[output], sizes[output], std::byte{0});
            (*gradients)[ports[output]] = buffers.outputs[output];
        }
        kernel({buffers.inputs, *gradients, result});
    };
}

/// The inputs have one type. One that is dead may have none.
Types inferAccumulate(const NodeContext& context) {
    int port = context.node().inputCount() - 1;
    while (port > 0 && !context.has(port))
        --port;
    return {context.type(port)};
}

/// Dead inputs are null. Only floats have gradients, so a table's other entries stay zero.
Kernel accumulateKernel(const NodeContext& context) {
    const TensorType type = context.outputTypes()[0];
    return [leaves = leavesOf(type), bytes = bytesOf(type)](const KernelBuffers& buffers) {
        std::fill_n(buffers.outputs[0], bytes, std::byte{0});
        for (const std::byte* input : buffers.inputs) {
            for (const Leaf& leaf : leaves) {
                if (!input || !isFloat(leaf.element))
                    continue;
                withFloatType(leaf.element, [&]<class T>(T) {
                    auto* total = reinterpret_cast<T*>(buffers.outputs[0] + leaf.offset);
                    std::transform(total, total + leaf.count, reinterpret_cast<const T*>(input + leaf.offset),
                                   total, std::plus());
                });
            }
        }
    };
}

/// The row-major offset of the element at `index`. A single number indexes the flattened tensor.
std::int64_t flatIndex(const Integers& index, const TensorType& type) {
    const Extents extents =
        index.size() == 1 ? Extents{elementCount(toExtents(type.shape))} : toExtents(type.shape);
    const auto fits = [](std::int64_t at, std::int64_t size) { return at >= -size && at < size; };
    if (type.isTable() || !std::ranges::equal(index, extents, fits))
        fail("{} has no element [{}]", toString(type), formatAttribute(index));
    std::int64_t flat = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis)
        flat = flat * extents[axis] + (index[axis] + extents[axis]) % extents[axis];
    return flat;
}

Kernel fillKernel(const NodeContext& context) {
    if (!context.node().attributes.empty() && !holds(context.type(0), isFloat))
        fail("it is {}, and only floats have gradients", toString(context.type(0)));
    std::vector<Leaf> ones = context.flag("ones") ? leavesOf(context.type(0)) : std::vector<Leaf>();
    std::erase_if(ones, [](const Leaf& leaf) { return !isFloat(leaf.element); });
    if (const auto* index = context.find<Integers>("element"))
        ones = {{context.element(), {}, 1, flatIndex(*index, context.type(0)) * bytesOf(context.element())}};
    return [ones, bytes = bytesOf(context.type(0))](const KernelBuffers& buffers) {
        std::fill_n(buffers.outputs[0], bytes, std::byte{0});
        for (const Leaf& leaf : ones) {
            for (std::int64_t at = 0; at < leaf.count; ++at)
                storeElement(leaf.element, buffers.outputs[0] + leaf.offset, at, 1);
        }
    };
}

template <class T>
Kernel markLargestKernel(const NodeContext& context) {
    return [count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        std::fill_n(buffers.out<T>(), count, T{});
        buffers.out<T>()[std::max_element(buffers.in<T>(0), buffers.in<T>(0) + count) - buffers.in<T>(0)] = 1;
    };
}

template <class T>
Kernel sumLikeKernel(const NodeContext& context) {
    if (std::optional<Kernel> zeros = zerosUnlessFloat(context))
        return *zeros;
    if (context.shape(0) == context.shape(1))
        return copyingKernel(context);
    Extents kept = paddedToRank(context.extents(1), context.shape(0).size());
    Extents summed = context.extents(0);
    for (std::size_t axis = 0; axis < kept.size(); ++axis)
        summed[axis] = kept[axis] == 1 ? summed[axis] : 1;
    const Extents strides = rowMajorStrides(context.extents(0));
    return [outer = StridedWalk<1>(kept, {strides}),
            inner = StridedWalk<1>(summed, {strides})](const KernelBuffers& buffers) {
        T* result = buffers.out<T>();
        outer.run([&](const auto& start) {
            double total = 0;
            inner.run([&](const auto& at) { total += buffers.in<T>(0)[start[0] + at[0]]; });
            *result++ = static_cast<T>(total);
        });
    };
}

template <class T>
Kernel penaltyKernel(const NodeContext& context) {
    return [count = elementCount(context.extents(0)),
            rates = context.get<Reals>("rates")](const KernelBuffers& buffers) {
        std::transform(buffers.in<T>(0), buffers.in<T>(0) + count, buffers.out<T>(), [&](T weight) {
            return static_cast<T>(rates[0] * static_cast<T>(int{weight > 0} - int{weight < 0}) +
                                  rates[1] * weight);
        });
    };
}

Operator internal(Operator definition) {
    definition.domain = ownDomain;
    definition.title = definition.type;
    definition.isInternal = true;
    if (!definition.infer)
        definition.infer = [](const NodeContext& context) { return Types{context.type(0)}; };
    return definition;
}

} // namespace

void addBackwardSteps(Registry& registry) {
    const InputPort anyNumber{.name = "inputs", .optional = true, .variadic = true};
    // Runs the backward kernel of the operator that Node::backwardOf names.
    registry.add(internal({
        .type = "Backward",
        .inputs = {anyNumber},
        .takes = {.strings = true, .tables = true, .lowBit = true},
        .infer = inferBackward,
        .dependsOnRun =
            [](const NodeContext& context) {
                const NodeContext forward = context.forward();
                return forward.definition().dependsOnRun && forward.definition().dependsOnRun(forward);
            },
        .kernel = backwardKernel,
        .flops =
            [](const NodeContext& context) {
                const NodeContext forward = context.forward();
                return forward.definition().flops ? forward.definition().flops(forward) : 0;
            },
    }));
    // Sums the live inputs. The output is dead if all inputs are dead.
    registry.add(internal({
        .type = "Accumulate",
        .inputs = {anyNumber},
        .takes = {.strings = true, .tables = true},
        .infer = inferAccumulate,
        .kernel = accumulateKernel,
        .gradient =
            [](GradientBuilder& builder) {
                for (const int port : builder.wantedPorts())
                    builder.give(port, [&] { return builder.gradOutputIfLive(port); });
            },
        .stepKind = "sum",
    }));
    // Gives zeros in the shape of its input. Attributes select all ones instead, or a one at a single
    // element.
    registry.add(internal({
        .type = "FillLike",
        .inputs = {{"model"}},
        .attributes = {flagAttribute("ones", "", false, {}),
                       {.name = "element", .kind = AttributeKind::IntegerList}},
        .takes = anyValue,
        .kernel = fillKernel,
        .stepKind = "fill",
    }));
    // Gives a one at the input's first maximum, and zeros elsewhere.
    registry.add(internal({
        .type = "MarkLargest",
        .inputs = {{"X"}},
        .takes = {.strings = true, .tables = true},
        .kernel =
            [](const NodeContext& context) {
                if (!isFloat(context.element()) || elementCount(context.extents(0)) == 0)
                    fail("{} has no largest float", toString(context.type(0)));
                return withFloatType(context.element(),
                                     [&]<class T>(T) { return markLargestKernel<T>(context); });
            },
        .stepKind = "fill",
    }));
    // Undoes broadcasting: sums input 0 down to the shape of input 1.
    registry.add(internal({
        .type = "SumLike",
        .inputs = {{"X"}, {"model"}},
        .takes = {.strings = true},
        .infer = [](const NodeContext& context) { return Types{context.type(1)}; },
        .kernel = forFloats([]<class T>(T, const NodeContext& context) { return sumLikeKernel<T>(context); }),
        .flops = flopsPerInputElement(1),
        .stepKind = "reduction",
    }));
    // The gradient of l1 × Σ|w| + l2 × Σw² / 2.
    registry.add(internal({
        .type = "Penalty",
        .traits = {.isElementwise = true},
        .inputs = {{"weight"}},
        .attributes = {{.name = "rates", .kind = AttributeKind::RealList}},
        .kernel = forFloats([]<class T>(T, const NodeContext& context) { return penaltyKernel<T>(context); }),
        .flops = flopsPerInputElement(3),
        .stepKind = "eltwise",
    }));
}

} // namespace ty::ops
