// Operators that choose elements by a condition.

#include "engine/ops/common/elementwise.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/picking.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cstring>

namespace ty::ops {
namespace {

void requireCondition(const NodeContext& context, int port) {
    if (context.element(port) != ElementType::Bool)
        failAt(port, "the condition must be bool, not {}; put a comparison before it",
               nameOf(context.element(port)));
}

Types inferWhere(const NodeContext& context) {
    requireCondition(context, 0);
    requireTypeOf(context, 2, 1);
    return {{context.element(1), broadcast(context.shape(0), broadcast(context.shape(1), context.shape(2)))}};
}

StridedWalk<3> whereWalk(const NodeContext& context) {
    const Extents extents = context.outputExtents();
    const auto stridesAt = [&](int port) { return broadcastStrides(context.extents(port), extents.size()); };
    return {extents, {stridesAt(0), stridesAt(1), stridesAt(2)}};
}

template <class Size>
Kernel whereKernelOfSize(const NodeContext& context, Size size) {
    return [walk = whereWalk(context), size](const KernelBuffers& buffers) {
        std::byte* result = buffers.outputs[0];
        const std::array inputs{buffers.inputs[0], buffers.inputs[1], buffers.inputs[2]};
        walk.run([&](const auto& at) {
            std::memcpy(
                result,
                inputs[0][at[0]] != std::byte{0} ? inputs[1] + at[1] * size : inputs[2] + at[2] * size, size);
            result += size;
        });
    };
}

/// A compile-time element size lets the compiler inline the copy.
Kernel whereKernel(const NodeContext& context) {
    const std::size_t size = bytesOf(context.element(1));
    return size == sizeof(float)
               ? whereKernelOfSize(context, std::integral_constant<std::size_t, sizeof(float)>())
               : whereKernelOfSize(context, size);
}

BackwardKernel whereBackward(const NodeContext& context) {
    return backwardOnFloats(context.element(1),
                            [walk = whereWalk(context)](const FloatBackwardBuffers& buffers) {
                                std::int64_t next = 0;
                                walk.run([&](const auto& at) {
                                    const int port = buffers.raw.inputs[0][at[0]] != std::byte{0} ? 1 : 2;
                                    if (buffers.gradient(port))
                                        buffers.gradient(port).add(at[port], buffers.gradOutput()[next]);
                                    ++next;
                                });
                            });
}

/// A Where of which one side is a single number, with its condition as floats.
Operator maskedFill() {
    const auto postOp = [](const NodeContext& context, int valuePort) {
        using enum kernels::Operation;
        const kernels::PostOp fill{context.flag("inverted") ? ReplaceUnless : ReplaceWhere,
                                   context.real("value")};
        return valuePort == 0 ? std::optional(fill) : std::nullopt;
    };
    return {.type = std::string(own::maskedFill.type),
            .domain = std::string(ownDomain),
            .traits = {.isElementwise = true, .postOp = postOp},
            .inputs = {{"X"}, {"mask"}},
            .attributes = {realAttribute("value", "", 0, {}), flagAttribute("inverted", "", false, {})},
            .infer =
                [](const NodeContext& context) {
                    return Types{{context.element(), broadcast(context.shape(0), context.shape(1))}};
                },
            .kernel =
                [](const NodeContext& context) {
                    return broadcastKernel<float>(
                        context, [value = context.real("value"), isInverted = context.flag("inverted")](
                                     float x, float mask) { return (mask == 0) == isInverted ? value : x; });
                },
            .stepKind = "where",
            .isInternal = true};
}

DynamicShapeKernel nonZeroKernel(const NodeContext& context) {
    Extents extents = context.extents(0);
    extents.resize(std::max<std::size_t>(extents.size(), 1), 1);
    return [extents, element = context.element()](const KernelBuffers& buffers) {
        Integers found;
        for (std::int64_t at = 0, count = elementCount(extents); at < count; ++at) {
            if (loadElement(element, buffers.inputs[0], at) != 0)
                found.push_back(at);
        }
        const Extents strides = rowMajorStrides(extents);
        return std::vector{
            Tensor(ElementType::I64, {std::ssize(extents), std::ssize(found)}, [&](std::byte* data) {
                auto* next = reinterpret_cast<std::int64_t*>(data);
                for (std::size_t axis = 0; axis < extents.size(); ++axis)
                    next = std::ranges::transform(found, next, [&](std::int64_t at) {
                               return at / strides[axis] % extents[axis];
                           }).out;
            })};
    };
}

/// The input's shape and the node's axis. If the node has no axis, the input is treated as flattened.
struct AxisOrFlat {
    Shape shape;
    int axis = 0;

    explicit AxisOrFlat(const NodeContext& context) : shape{product(context.shape(0))} {
        if (context.find<std::int64_t>("axis")) {
            shape = context.shape(0);
            axis = axisOf(context);
        }
    }

    Shape withLength(const Dim& length) const {
        Shape changed = shape;
        changed[axis] = length;
        return changed;
    }

    AxisSplit split() const { return splitAtAxis(toExtents(shape), axis); }

    Tensor slicesAt(const Integers& indices, ElementType element, const std::byte* input) const {
        const AxisSplit parts = split();
        const std::size_t bytes = parts.inner * bytesOf(element);
        return {{element, withLength(std::ssize(indices))}, [&](std::byte* data) {
                    for (std::int64_t outer = 0; outer < parts.outer; ++outer) {
                        for (const std::int64_t index : indices)
                            data = std::copy_n(input + (outer * parts.length + index) * bytes, bytes, data);
                    }
                }};
    }
};

AttributeSpec axisOrFlatAttribute() {
    return {.name = "axis", .label = "Axis", .help = "If empty, the input is flattened first."};
}

Types inferCompress(const NodeContext& context) {
    requireCondition(context, 1);
    requireShape(context, 1, Shape(1));
    return {{context.element(), AxisOrFlat(context).withLength({})}};
}

DynamicShapeKernel compressKernel(const NodeContext& context) {
    return [input = AxisOrFlat(context), element = context.element(),
            conditions = context.extents(1)[0]](const KernelBuffers& buffers) {
        Integers kept;
        for (std::int64_t at = 0; at < conditions; ++at) {
            if (buffers.inputs[1][at] != std::byte{0})
                kept.push_back(resolveIndex(at, input.shape[input.axis].size()));
        }
        return std::vector{input.slicesAt(kept, element, buffers.inputs[0])};
    };
}

Types inferUnique(const NodeContext& context) {
    const AxisOrFlat input(context);
    const TensorType each{ElementType::I64, Shape(1)};
    return {
        {context.element(), input.withLength({})}, each, {ElementType::I64, {input.shape[input.axis]}}, each};
}

std::vector<Tensor> uniqueSlices(const AxisOrFlat& input, ElementType element, bool sorts,
                                 const std::byte* data) {
    const AxisSplit split = input.split();
    const auto comesBefore = [&](std::int64_t a, std::int64_t b) {
        for (std::int64_t line = 0; line < split.lineCount(); ++line) {
            if (const auto order =
                    compareElements(element, data, split.offset(line, a), split.offset(line, b));
                order != 0)
                return order < 0;
        }
        return false;
    };
    std::map<std::int64_t, Integers, decltype(comesBefore)> groups(comesBefore);
    for (std::int64_t at = 0; at < split.length; ++at)
        groups[at].push_back(at);
    Integers firsts(std::views::keys(groups).begin(), std::views::keys(groups).end());
    if (!sorts)
        std::ranges::sort(firsts);
    Integers inverse(split.length);
    Integers counts;
    for (const std::int64_t first : firsts) {
        for (const std::int64_t member : groups.at(first))
            inverse[member] = std::ssize(counts);
        counts.push_back(std::ssize(groups.at(first)));
    }
    return {input.slicesAt(firsts, element, data), Tensor::fromIntegers(firsts),
            Tensor::fromIntegers(inverse), Tensor::fromIntegers(counts)};
}

} // namespace

void addFiltering(Registry& registry) {
    registry.add(maskedFill());
    registry.add({
        .type = "Where",
        .traits = {.isShapeArithmetic = true},
        .title = "Where",
        .namePrefix = "where",
        .category = Category::Select,
        .aliases = {"masked_fill"},
        .help = "A where the condition is true and B elsewhere, broadcasting as NumPy does. Unlike a Switch, "
                "it computes both.",
        .inputs = {{"condition"},
                   {.name = "A", .kind = PortKind::Operand, .literalType = ElementType::F32},
                   {.name = "B", .kind = PortKind::Operand, .literalType = ElementType::F32}},
        .takes = anyTensor,
        .infer = inferWhere,
        .kernel = whereKernel,
        .channels = linkElementwise,
        .gradient = [](GradientBuilder& builder) { builder.giveByKernel({1, 2}, {.inputs = {0}}); },
        .backward = whereBackward,
    });
    registry.add({
        .type = "NonZero",
        .title = "Non-zero places",
        .namePrefix = "nonzero",
        .category = Category::Select,
        .help = "The coordinates of the elements that are not zero, with a row for each axis.",
        .inputs = {{"X"}},
        .infer =
            [](const NodeContext& context) {
                return Types{{ElementType::I64, {std::max(context.type(0).rank(), 1), Dim()}}};
            },
        .dynamicShapeKernel = nonZeroKernel,
    });
    registry.add({
        .type = "Compress",
        .title = "Filter",
        .namePrefix = "filter",
        .category = Category::Select,
        .aliases = {"masked_select"},
        .help = "Keeps the slices along an axis for which a list of conditions is true.",
        .inputs = {{"X"}, {"condition"}},
        .attributes = {axisOrFlatAttribute()},
        .takes = anyTensor,
        .infer = inferCompress,
        .dynamicShapeKernel = compressKernel,
        .lacksGradient = true,
    });
    registry.add({
        .type = "Unique",
        .title = "Unique",
        .namePrefix = "unique",
        .category = Category::Select,
        .help = "Each different slice along an axis, once.",
        .inputs = {{"X"}},
        .outputs = {{"Y"}, {"first", true, true}, {"inverse", true, true}, {"counts", true, true}},
        .attributes = {axisOrFlatAttribute(), flagAttribute("sorted", "Sorted", true,
                                                            "If off, they come in the order of the input.")},
        .takes = anyTensor,
        .infer = inferUnique,
        .dynamicShapeKernel = [](const NodeContext& context) -> DynamicShapeKernel {
            return [input = AxisOrFlat(context), element = context.element(),
                    sorts = context.flag("sorted")](const KernelBuffers& buffers) {
                return uniqueSlices(input, element, sorts, buffers.inputs[0]);
            };
        },
        .lacksGradient = true,
    });
}

} // namespace ty::ops
