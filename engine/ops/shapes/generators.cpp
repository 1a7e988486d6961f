// Operators that make a tensor from a shape or from a few numbers, and those that give a shape.

#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

Shape selectedDims(const NodeContext& context) {
    const std::int64_t rank = context.type(0).rank();
    const auto place = [rank](std::int64_t axis) {
        return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const std::int64_t start = place(context.integer("start"));
    const auto* end = context.find<std::int64_t>("end");
    return {context.shape(0).begin() + start,
            context.shape(0).begin() + std::max(start, end ? place(*end) : rank)};
}

Tensor fillValueOf(const NodeContext& context) {
    const auto* value = context.find<Tensor>("value");
    if (value && (value->size() != 1 || !isNumber(value->element())))
        fail("the value must be one number, not {}", toString(value->type()));
    return value ? *value : Tensor();
}

Kernel filledKernel(const NodeContext& context) {
    return [value = fillValueOf(context),
            count = elementCount(context.outputExtents())](const KernelBuffers& buffers) {
        if (count == 0)
            return;
        // Each copy doubles what is filled, so there are few of them.
        std::byte* result = buffers.outputs[0];
        const std::size_t total = count * value.bytes().size();
        std::ranges::copy(value.bytes(), result);
        for (std::size_t filled = value.bytes().size(); filled < total; filled *= 2)
            std::copy_n(result, std::min(filled, total - filled), result + filled);
    };
}

Dim openRangeLength(const NodeContext& context) {
    if (!isConcrete(context.type(0)) || !isConcrete(context.type(1)) || !context.constant(2))
        return {};
    const Dim step = context.elements(2)[0];
    return maximum(floorDivide(context.elements(1)[0] - context.elements(0)[0] + step - 1, step), 0);
}

Types inferRange(const NodeContext& context) {
    requireNumeric(context);
    requireOneElementType(context);
    for (const int port : {0, 1, 2})
        requireSingle(context, port);
    if (!context.constant(0) || !context.constant(1) || !context.constant(2))
        return {{context.element(), {openRangeLength(context)}}};
    if (numberAt(context, 2) == 0)
        failAt(2, "the step cannot be 0");
    double distance = numberAt(context, 1) - numberAt(context, 0);
    // Large i64 values lose digits as doubles, so they are subtracted as integers.
    if (context.element() == ElementType::I64 && std::abs(distance) < 0x1p62)
        distance = static_cast<double>(integerAt(context, 1) - integerAt(context, 0));
    return {{context.element(), {checkedSize(std::max(std::ceil(distance / numberAt(context, 2)), 0.0))}}};
}

template <class T>
Kernel rangeKernel(const NodeContext& context) {
    return [count = context.outputExtents()[0]](const KernelBuffers& buffers) {
        for (std::int64_t at = 0; at < count; ++at)
            buffers.out<T>()[at] = static_cast<T>(wrapping(*buffers.in<T>(0)) +
                                                  static_cast<Total<T>>(at) * wrapping(*buffers.in<T>(2)));
    };
}

Types inferEye(const NodeContext& context) {
    requireShape(context, 0, Shape(2));
    return {{context.find<std::int64_t>("dtype") ? elementNamedBy(context, "dtype") : context.element(),
             context.shape(0)}};
}

Kernel eyeKernel(const NodeContext& context) {
    const Extents extents = context.extents(0);
    return constantKernel(Tensor::generate(context.outputTypes()[0].element, extents, [&](std::int64_t at) {
        return at % extents[1] - at / extents[1] == context.integer("k") ? 1 : 0;
    }));
}

int oneHotAxis(const NodeContext& context) {
    return resolveAxis(context.integer("axis"), context.type(0).rank() + 1);
}

Types inferOneHot(const NodeContext& context) {
    requireNumeric(context);
    requireShape(context, 2, {2});
    Shape shape = context.shape(0);
    shape.insert(shape.begin() + oneHotAxis(context), checkedSize(numberAt(context, 1)));
    return {{context.element(2), shape}};
}

Kernel oneHotKernel(const NodeContext& context) {
    return [split = splitAtAxis(context.outputExtents(), oneHotAxis(context)), indexType = context.element(),
            size = bytesOf(context.element(2))](const KernelBuffers& buffers) {
        for (std::int64_t line = 0; line < split.lineCount(); ++line) {
            const double index = std::trunc(loadElement(indexType, buffers.inputs[0], line));
            for (std::int64_t at = 0; at < split.length; ++at) {
                const bool isHot = static_cast<double>(index < 0 ? at - split.length : at) == index;
                std::copy_n(buffers.inputs[2] + (isHot ? size : 0), size,
                            buffers.outputs[0] + split.offset(line, at) * size);
            }
        }
    };
}

} // namespace

void addGenerators(Registry& registry) {
    registry.add({
        .type = "Shape",
        .title = "Shape",
        .namePrefix = "shape",
        .category = Category::Reshape,
        .help = "The sizes of its input's axes, as i64.",
        .inputs = {{"X"}},
        .attributes = {inOpsets({.first = 15}, integerAttribute("start", "From axis", 0,
                                                                "Negative ones count from the end.")),
                       {.name = "end",
                        .label = "Before axis",
                        .opsets = {.first = 15},
                        .help = "To the last, if empty."}},
        .takes = anyTensor,
        .infer =
            [](const NodeContext& context) {
                return Types{{ElementType::I64, {std::ssize(selectedDims(context))}}};
            },
        .kernel =
            [](const NodeContext& context) {
                return constantKernel(Tensor::fromIntegers(toExtents(selectedDims(context))));
            },
        .unreadPorts = {0},
    });
    registry.add({
        .type = "Size",
        .title = "Element count",
        .namePrefix = "count",
        .category = Category::Reshape,
        .aliases = {"numel"},
        .help = "How many elements its input has, as an i64.",
        .inputs = {{"X"}},
        .takes = anyTensor,
        .infer = [](const NodeContext&) { return Types{{ElementType::I64}}; },
        .kernel =
            [](const NodeContext& context) {
                return constantKernel(integerScalar(elementCount(context.extents(0))));
            },
        .unreadPorts = {0},
    });
    // A tensor of expressions of the inputs' sizes, which binding evaluates. It replaces shape arithmetic.
    registry.add({
        .type = "Sizes",
        .domain = std::string(ownDomain),
        .title = "Sizes",
        .attributes = {{.name = "elements", .kind = AttributeKind::Dimensions},
                       {.name = "shape", .kind = AttributeKind::Dimensions},
                       elementAttribute("to", "", isNumber, {})},
        .infer =
            [](const NodeContext& context) {
                return Types{{elementNamedBy(context, "to"), context.get<Shape>("shape")}};
            },
        .isInternal = true,
    });
    registry.add({
        .type = "ConstantOfShape",
        .traits = {.isShapeArithmetic = true},
        .title = "Fill",
        .namePrefix = "fill",
        .category = Category::Signal,
        .aliases = {"zeros", "ones", "full"},
        .help = "A tensor of the given shape, with one value everywhere.",
        .inputs = {takingExpressions(settingPort("shape", Tensor::fromIntegers({1})))},
        .attributes = {{.name = "value",
                        .label = "Value",
                        .kind = AttributeKind::Values,
                        .help = "A list of one number. An f32 zero, if empty."}},
        .infer =
            [](const NodeContext& context) {
                return Types{{fillValueOf(context).element(), checkedShape(sizesAt(context, 0))}};
            },
        .kernel = filledKernel,
        .channels =
            [](ChannelLinks& links) {
                for (int axis = 0; axis < links.outputRank(); ++axis)
                    links.accept(links.output(0, axis));
                links.countAxesInPort(0);
            },
        .stepKind = "fill",
    });
    registry.add({
        .type = "Range",
        .title = "Range",
        .namePrefix = "range",
        .category = Category::Signal,
        .aliases = {"arange"},
        .help = "The numbers from the start to just before the end, a step apart.",
        .inputs = {takingExpressions(indexPort("start", 0, PortKind::Position)),
                   takingExpressions(indexPort("end", 8, PortKind::Position)),
                   takingExpressions(indexPort("step", 1, PortKind::Position))},
        .attributes = {inOpsets({.first = 27},
                                integerAttribute("stash_type", "", 1, "Unused, since it counts in f64."))},
        .infer = inferRange,

        .kernel = forNumbers([]<class T>(T, const NodeContext& context) { return rangeKernel<T>(context); }),
    });
    registry.add({
        .type = "EyeLike",
        .title = "Diagonal of ones",
        .namePrefix = "eye",
        .category = Category::Signal,
        .help = "A matrix in its input's shape, with ones on a diagonal and zeros elsewhere.",
        .inputs = {{"X"}},
        .attributes = {integerAttribute("k", "Diagonal", 0, "Positive ones are above the main one."),
                       elementAttribute("dtype", "Type", isNumber, "The input's, if empty.")},
        .takes = {.halves = true},
        .infer = inferEye,
        .kernel = eyeKernel,
        .unreadPorts = {0},
    });
    registry.add({
        .type = "OneHot",
        .title = "One-hot",
        .namePrefix = "onehot",
        .category = Category::Select,
        .help =
            "Adds an axis on which each index has the second of two values, and every other place the first.",
        .inputs = {{"indices"},
                   indexPort("depth", 10, PortKind::Setting),
                   {.name = "values",
                    .kind = PortKind::Operand,
                    .literalType = ElementType::F32,
                    .initial = Tensor::fromValues(ElementType::F32, {2}, {0, 1})}},
        .attributes = {axisAttribute(-1)},
        .takes = anyTensor,
        .infer = inferOneHot,
        .kernel = oneHotKernel,
        .lacksGradient = true,
    });
}

} // namespace ty::ops
