#include "engine/ops/common/settings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty::ops {

AttributeSpec axisAttribute(std::int64_t fallback) {
    return integerAttribute("axis", "Axis", fallback, "Counted from 0; -1 is the last.");
}

int axisOf(const NodeContext& context) {
    return resolveAxis(context.integer("axis"), context.type(0).rank());
}

AttributeSpec listAttribute(std::string name, std::string label, std::string help) {
    return {.name = std::move(name),
            .label = std::move(label),
            .kind = AttributeKind::IntegerList,
            .help = std::move(help)};
}

AttributeSpec startingAs(Attribute initial, AttributeSpec spec) {
    spec.initial = std::move(initial);
    return spec;
}

InputPort settingPort(std::string name, std::optional<Tensor> initial) {
    InputPort port{.name = std::move(name), .kind = PortKind::Setting, .initial = std::move(initial)};
    if (port.initial && isFloat(port.initial->element()))
        port.literalType = port.initial->element();
    return port;
}

InputPort takingExpressions(InputPort port) {
    port.takesExpressions = true;
    return port;
}

Shape sizesAt(const NodeContext& context, int port) {
    requireIntegerList(context, port);
    return context.elements(port);
}

InputPort portFrom(int opset, InputPort port) {
    port.opsets.first = opset;
    return optionalPort(std::move(port));
}

Integers listFrom(const NodeContext& context, int port, std::string_view attribute) {
    if (context.has(port))
        return integersAt(context, port);
    const auto* listed = context.find<Integers>(attribute);
    return listed ? *listed : Integers();
}

Integers permutationOf(const NodeContext& context) {
    Integers reversed(context.shape(0).size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const auto* stated = context.find<Integers>("perm");
    if (stated && !std::ranges::is_permutation(*stated, reversed))
        fail("the order [{}] must name each axis of {} once", formatAttribute(*stated),
             toString(context.shape(0)));
    return stated ? *stated : reversed;
}

Integers firstAxes(std::size_t count) {
    Integers axes(count);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

std::vector<int> resolveAxes(const Integers& listed, int rank) {
    std::vector<int> axes;
    for (const std::int64_t axis : listed) {
        if (std::ranges::count(axes, resolveAxis(axis, rank)) > 0)
            fail("axis {} is listed twice", axis);
        axes.push_back(resolveAxis(axis, rank));
    }
    return axes;
}

double numberAt(const NodeContext& context, int port) {
    requireSingle(context, port);
    if (!context.constant(port))
        failAt(port, "{} is {}", context.definition().inputName(port),
               context.has(port) ? "known only in a run" : "not connected");
    return context.constant(port)->at(0);
}

std::int64_t integerAt(const NodeContext& context, int port) {
    requireIndices(context, port);
    numberAt(context, port);
    return loadIndex(context.element(port), context.constant(port)->bytes().data());
}

void requireSingle(const NodeContext& context, int port) {
    if (context.has(port) &&
        (!isNumber(context.element(port)) || product(context.shape(port)).conflictsWith(1)))
        failAt(port, "{} must be one number, not {}", context.definition().inputName(port),
               toString(context.type(port)));
}

void requireShape(const NodeContext& context, int port, const Shape& expected) {
    if (context.has(port) &&
        !std::ranges::equal(context.shape(port), expected, std::not_fn(&Dim::conflictsWith)))
        failAt(port, "{} must have the shape {}, not {}", context.definition().inputName(port),
               toString(expected), toString(context.shape(port)));
}

void requireTypeOf(const NodeContext& context, int port, int model) {
    if (context.has(port) && context.element(port) != context.element(model))
        failAt(port, "{} is {}, but {} is {}", context.definition().inputName(port),
               nameOf(context.element(port)), context.definition().inputName(model),
               nameOf(context.element(model)));
}

std::int64_t checkedSize(double size) {
    if (std::isnan(size) || size < 0 || size > static_cast<double>(maxElements))
        fail("an axis cannot have the size {}", size);
    return static_cast<std::int64_t>(size);
}

Shape checkedShape(const Integers& sizes) {
    Shape shape;
    for (const std::int64_t size : sizes)
        shape.emplace_back(checkedSize(static_cast<double>(size)));
    return shape;
}

Shape checkedShape(const Shape& sizes) {
    for (const Dim& size : sizes)
        checkedSize(static_cast<double>(size.number().value_or(0)));
    return sizes;
}

Dim resized(const Dim& dim, std::int64_t factor, std::int64_t offset) {
    if (!dim.isKnown())
        return dim * Dim::ofNumber(factor) + Dim::ofNumber(offset);
    return checkedSize(static_cast<double>(dim.size()) * static_cast<double>(factor) +
                       static_cast<double>(offset));
}

std::int64_t resolveIndex(std::int64_t index, std::int64_t length) {
    if (index < -length || index >= length)
        fail("there is no index {} on an axis of {}", index, length);
    return index < 0 ? index + length : index;
}

Types sameFloats(const NodeContext& context) {
    requireFloat(context);
    return {context.type(0)};
}

} // namespace ty::ops
