#include "engine/ops/common/rules.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {

void requireFloat(const NodeContext& context) {
    if (!isFloat(context.element()))
        failAt(0, "{} runs on floats, not {}", context.definition().title, nameOf(context.element()));
}

void requireNumeric(const NodeContext& context) {
    if (!isFloat(context.element()) && !isInteger(context.element()))
        failAt(0, "{} runs on integers and floats, not {}", context.definition().title,
               nameOf(context.element()));
}

void requireIndices(const NodeContext& context, int port) {
    if (context.element(port) != ElementType::I32 && context.element(port) != ElementType::I64)
        failAt(port, "{} must be i32 or i64, not {}", context.definition().inputName(port),
               nameOf(context.element(port)));
}

std::int64_t loadIndex(ElementType type, const std::byte* data, std::int64_t index) {
    return type == ElementType::I32 ? reinterpret_cast<const std::int32_t*>(data)[index]
                                    : reinterpret_cast<const std::int64_t*>(data)[index];
}

std::weak_ordering compareElements(ElementType type, const std::byte* data, std::int64_t a, std::int64_t b) {
    const auto compareAs = [&]<class T>(T) -> std::weak_ordering {
        return reinterpret_cast<const T*>(data)[a] <=> reinterpret_cast<const T*>(data)[b];
    };
    if (type == ElementType::String)
        return compareAs(std::string_view());
    if (type == ElementType::I64 || type == ElementType::U64)
        return type == ElementType::I64 ? compareAs(std::int64_t{}) : compareAs(std::uint64_t{});
    const double x = loadElement(type, data, a);
    const double y = loadElement(type, data, b);
    return x < y   ? std::weak_ordering::less
           : x > y ? std::weak_ordering::greater
                   : std::isnan(x) <=> std::isnan(y);
}

Kernel copyingKernel(const NodeContext& context) {
    return [bytes = bytesOf(context.type(0))](const KernelBuffers& buffers) {
        std::copy_n(buffers.inputs[0], bytes, buffers.outputs[0]);
    };
}

Kernel constantKernel(Tensor value) {
    return [value = std::move(value)](const KernelBuffers& buffers) {
        std::ranges::copy(value.bytes(), buffers.outputs[0]);
    };
}

std::function<void(GradientBuilder&)> byKernel(BackwardReads reads) {
    return [reads = std::move(reads)](GradientBuilder& builder) { builder.giveByKernel({0}, reads); };
}

void requireOneElementType(const NodeContext& context) {
    std::optional<int> first;
    for (int port = 0; port < context.node().inputCount(); ++port) {
        if (!context.has(port))
            continue;
        if (!first)
            first = port;
        if (context.element(port) != context.element(*first)) {
            failAt(port, "{} is {}, but {} is {}", context.definition().inputName(port),
                   nameOf(context.element(port)), context.definition().inputName(*first),
                   nameOf(context.element(*first)));
        }
    }
}

void requireChannels(const NodeContext& context, int leastSpatialAxes) {
    if (context.type(0).rank() < 2 + leastSpatialAxes) {
        failAt(0, "expected batch × channels{}, got {}",
               leastSpatialAxes > 0 ? " × height × width or the like" : "", toString(context.shape(0)));
    }
}

void requireVector(const NodeContext& context, int port, const Dim& count, std::string_view thing) {
    const Shape& shape = context.shape(port);
    if (shape.size() != 1 || shape[0].conflictsWith(count)) {
        failAt(port, "there are {} {}, but {} has the shape {}", toString(count), thing,
               context.definition().inputName(port), toString(shape));
    }
}

std::int64_t fixedSize(const NodeContext& context, int axis, std::string_view thing) {
    const Dim& dim = context.shape(0)[axis];
    if (!dim.isKnown())
        failAt(0, "the number of {} must be fixed to size the weights, but the input is {}", thing,
               toString(context.shape(0)));
    return dim.size();
}

std::int64_t positive(const NodeContext& context, std::string_view name) {
    const std::int64_t value = context.integer(name);
    if (value < 1 || value > maxElements)
        fail("{} must be at least 1 and of a practical size, not {}", name, value);
    return value;
}

int resolveAxis(std::int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        fail("there is no axis {} in a tensor of rank {}", axis, rank);
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

void requireIntegerList(const NodeContext& context, int port) {
    const TensorType& type = context.type(port);
    if ((type.element != ElementType::I64 && type.element != ElementType::I32) || type.rank() > 1)
        failAt(port, "{} must be a list of i64, not {}", context.definition().inputName(port),
               toString(type));
}

Integers integersAt(const NodeContext& context, int port) {
    requireIntegerList(context, port);
    const Tensor* list = context.constant(port);
    if (!list)
        failAt(port, "{} is known only in a run", context.definition().inputName(port));
    Integers values(list->size());
    for (std::int64_t at = 0; at < list->size(); ++at)
        values[at] = loadIndex(list->element(), list->bytes().data(), at);
    return values;
}

std::set<int> chosenAxes(const NodeContext& context) {
    Integers listed = context.has(1) ? integersAt(context, 1) : Integers();
    if (const auto* attribute = context.find<Integers>("axes"))
        listed = *attribute;
    std::set<int> axes;
    for (const std::int64_t axis : listed)
        axes.insert(resolveAxis(axis, context.type(0).rank()));
    return axes;
}

std::set<int> reducedAxes(const NodeContext& context) {
    std::set<int> axes = chosenAxes(context);
    if (axes.empty() && !context.flag("noop_with_empty_axes")) {
        for (int axis = 0; axis < context.type(0).rank(); ++axis)
            axes.insert(axis);
    }
    return axes;
}

AxisSplit splitAtAxis(const Extents& extents, int axis) {
    const std::span all(extents);
    return {elementCount(all.first(axis)), extents[axis], elementCount(all.subspan(axis + 1))};
}

std::function<double(const NodeContext&)> flopsPerInputElement(double count) {
    return [count](const NodeContext& context) {
        return count * static_cast<double>(elementCount(context.extents(0)));
    };
}

AttributeSpec integerAttribute(std::string name, std::string label, std::int64_t fallback, std::string help) {
    return {
        .name = std::move(name), .label = std::move(label), .fallback = fallback, .help = std::move(help)};
}

AttributeSpec realAttribute(std::string name, std::string label, float fallback, std::string help) {
    return {.name = std::move(name),
            .label = std::move(label),
            .kind = AttributeKind::Real,
            .fallback = fallback,
            .help = std::move(help)};
}

AttributeSpec flagAttribute(std::string name, std::string label, bool fallback, std::string help) {
    AttributeSpec spec =
        integerAttribute(std::move(name), std::move(label), fallback ? 1 : 0, std::move(help));
    spec.isFlag = true;
    return spec;
}

AttributeSpec inOpsets(OpsetRange opsets, AttributeSpec spec) {
    spec.opsets = opsets;
    return spec;
}

AttributeSpec widthAttribute(std::string_view sized, std::string_view measure) {
    return {.name = "width",
            .label = "Width ×",
            .kind = AttributeKind::Real,
            .isForSizing = true,
            .replaces = {"depthwise"},
            .help = std::format(
                "In a module, keeps the {} at this many times the {} of the module's first input.", sized,
                measure)};
}

AttributeSpec biasAttribute(int port) {
    AttributeSpec spec =
        flagAttribute("bias", "Bias", true, "Whether a learned offset is added to each output.");
    spec.measure = [port](const NodeContext& context) {
        return std::int64_t{context.node().hasInput(port) ? 1 : 0};
    };
    return spec;
}

AttributeSpec choiceAttribute(std::string name, std::string label, const Texts& values, std::string help) {
    AttributeSpec spec{.name = std::move(name),
                       .label = std::move(label),
                       .kind = AttributeKind::Text,
                       .fallback = values.front(),
                       .help = std::move(help)};
    for (const std::string& value : values)
        spec.choices.emplace_back(value, value);
    return spec;
}

AttributeSpec elementAttribute(std::string name, std::string label, bool (*isOffered)(ElementType),
                               std::string help) {
    AttributeSpec spec{.name = std::move(name),
                       .label = std::move(label),
                       .initial = std::int64_t{traitsOf(ElementType::F32).onnxCode},
                       .help = std::move(help)};
    for (const ElementTraits& traits : elementTypes) {
        if (isOffered(traits.type))
            spec.choices.emplace_back(std::int64_t{traits.onnxCode}, traits.name);
    }
    return spec;
}

ElementType elementNamedBy(const NodeContext& context, std::string_view name) {
    // The attribute's choices allow no other code.
    return findElementType(&ElementTraits::onnxCode, context.integer(name)).value_or(ElementType::F32);
}

Tensor integerScalar(std::int64_t value) {
    return Tensor::fromBytes(ElementType::I64, {}, std::as_bytes(std::span(&value, 1)));
}

InputPort indexPort(std::string name, std::int64_t initial, PortKind kind) {
    return {.name = std::move(name),
            .kind = kind,
            .literalType = ElementType::I64,
            .initial = integerScalar(initial)};
}

InputPort parameterPort(std::string name, WeightRole role) {
    return {.name = std::move(name), .kind = PortKind::Parameter, .role = role};
}

InputPort optionalPort(InputPort port) {
    port.optional = true;
    return port;
}

} // namespace ty::ops
