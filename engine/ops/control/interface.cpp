// Where values enter and leave a graph: Input, Output and Constant.

#include "engine/ops/control/interface.h"

#include "engine/media/image.h"
#include "engine/ops/common/picture_axes.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/control/preparation.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

AttributeSpec externalName() {
    return {.name = "name",
            .kind = AttributeKind::Text,
            .help = "What callers call it, where that is not the node's name."};
}

AttributeSpec optionalMark() {
    return flagAttribute("optional", "", false, "It has ONNX's optional type, so it may hold nothing.");
}

Types inferInput(const NodeContext& context) {
    if (const std::optional<TensorType>& fixed = context.node().fixedType)
        return {*fixed};
    const auto element = findElementType(&ElementTraits::name, context.get<std::string>("type"));
    const auto* shape = context.find<Shape>("shape");
    if (context.node().gate)
        failAt(gatePort, "an Input is always live, so it takes no gate");
    if (context.node().wire(0))
        failAt(0, "its default must be a stored tensor, not a wire");
    if (!shape && !context.has(0))
        fail("its shape is not stated; set one in the inspector, or with --shape");
    const TensorType tensor{element.value_or(ElementType::F32), shape ? *shape : context.shape(0)};
    checkPreparation(context, tensor.shape);
    const auto* entries = context.find<std::int64_t>("entries");
    if (entries && (*entries < 0 || *entries > maxTableEntries))
        fail("a table can have from 0 to {} entries, or -1 for any number, but not {}", maxTableEntries,
             *entries);
    return {entries ? tableType(Types(*entries, tensor)) : tensor};
}

bool hasOpenLength(const NodeContext& context) {
    const auto* entries = context.find<std::int64_t>("entries");
    return entries && *entries == anyNumberOfEntries && !context.node().fixedType;
}

std::string summariseInput(const NodeContext& context) {
    const auto* samples = context.find<Tensor>("samples");
    const auto* source = context.find<std::string>("source");
    if (samples &&
        !(holdsPictureFiles(context.node()) ? pictureAxesOf(context.get<Shape>("shape")).has_value()
                                            : samplesFit(*samples, context.get<Shape>("shape"))))
        return "samples do not fit";
    const std::string table = context.find<std::int64_t>("entries") ? "table of " : "";
    return source ? *source : table + context.get<std::string>("type");
}

AttributeSpec classNames(std::string help) {
    return {.name = "classes", .label = "Classes", .kind = AttributeKind::TextList, .help = std::move(help)};
}

Operator input() {
    AttributeSpec type{.name = "type",
                       .label = "Type",
                       .kind = AttributeKind::Text,
                       .fallback = std::string("f32"),
                       .help = "The element type."};
    for (const ElementTraits& traits : elementTypes) {
        if (isElement(traits.type))
            type.choices.emplace_back(std::string(traits.name), traits.name);
    }
    return {
        .type = "Input",
        .domain = std::string(ownDomain),
        .title = "Input",
        .namePrefix = "input",
        .category = Category::Data,
        .aliases = {"Placeholder"},
        .help = "A value that the caller supplies. Without one, it steps through its samples, or holds "
                "seeded data.",
        .inputs = {optionalPort(parameterPort("default", WeightRole::Constant))},
        .attributes =
            {{.name = "shape",
              .label = "Shape",
              .kind = AttributeKind::Dimensions,
              .initial = Shape{Dim::named("N"), 3, 32, 32},
              .help = "Numbers, or symbols such as N that are chosen for each run."},
             type,
             {.name = "entries",
              .label = "Table of",
              .help =
                  "Makes it a table of this many such tensors; -1 is any number. Empty for a plain tensor."},
             {.name = "samples",
              .label = "Samples",
              .kind = AttributeKind::Values,
              .help =
                  "Examples along the first axis. Bytes (u8) count as pixels, and strings for an input of "
                  "numbers as image files."},
             classNames("Names the scores of each Output that has that many scores and no names of its own."),
             {.name = "source", .kind = AttributeKind::Text, .help = "Where the samples are from."},
             optionalMark(),
             externalName()},
        .takes = anyTensor,
        .infer = inferInput,
        .dependsOnRun = hasOpenLength,
        .summary = summariseInput,
    };
}

Operator output() {
    return {
        .type = "Output",
        .domain = std::string(ownDomain),
        .title = "Output",
        .namePrefix = "output",
        .category = Category::Data,
        .aliases = {"Result"},
        .help = "A result of the model. Outputs are numbered in the order in which they were added.",
        .inputs = {{"X"}},
        .outputs = {},
        .attributes = {classNames("A name for each score, separated by commas."), optionalMark(),
                       externalName()},
        .takes = anyValue,
        .infer =
            [](const NodeContext& context) {
                checkPreparation(context, {});
                return Types();
            },
    };
}

Operator withAttributes(Operator definition, const std::vector<std::vector<AttributeSpec>>& groups) {
    for (const std::vector<AttributeSpec>& group : groups)
        definition.attributes.insert(definition.attributes.end(), group.begin(), group.end());
    return definition;
}

/// ONNX has an attribute for each way of writing the value.
Tensor constantValue(const NodeContext& context) {
    if (context.node().attributes.size() != 1)
        fail("a Constant needs exactly one value, but has {}", context.node().attributes.size());
    if (const auto* number = context.find<float>("value_float"))
        return Tensor::fromValues(ElementType::F32, {}, {*number});
    if (const auto* number = context.find<std::int64_t>("value_int"))
        return integerScalar(*number);
    if (const auto* list = context.find<Reals>("value_floats"))
        return Tensor::fromValues(ElementType::F32, {std::ssize(*list)}, {list->begin(), list->end()});
    if (const auto* list = context.find<Integers>("value_ints"))
        return Tensor::fromIntegers(*list);
    return context.get<Tensor>("value");
}

Operator constant() {
    const auto spelling = [](std::string name, AttributeKind kind) {
        return AttributeSpec{.name = std::move(name), .kind = kind, .help = "Another way to give the value."};
    };
    return {
        .type = "Constant",
        .title = "Constant",
        .namePrefix = "constant",
        .category = Category::Data,
        .aliases = {"Const", "Literal"},
        .help = "A fixed value: a number, a list, a string, or true or false to drive a Switch.",
        .attributes = {{.name = "value",
                        .label = "Value",
                        .kind = AttributeKind::Values,
                        .initial = Tensor::fromValues(ElementType::F32, {}, {1}),
                        .replaces = {"value_float", "value_floats", "value_int", "value_ints"},
                        .help = R"(Such as 0.5, true, [[1, 2], [3, 4]], i64 [1, -1] or "text\x00".)"},
                       spelling("value_float", AttributeKind::Real),
                       spelling("value_floats", AttributeKind::RealList),
                       spelling("value_int", AttributeKind::Integer),
                       spelling("value_ints", AttributeKind::IntegerList)},
        .infer = [](const NodeContext& context) { return Types{constantValue(context).type()}; },
        .kernel = [](const NodeContext& context) { return constantKernel(constantValue(context)); },
        .summary = [](const NodeContext& context) { return formatAttribute(constantValue(context)); },
    };
}

} // namespace

bool isOptional(const Node& node) {
    const auto* mark = attributeOf<std::int64_t>(node, "optional");
    return mark && *mark != 0;
}

ElementType statedElement(const Node& input) {
    const auto* name = attributeOf<std::string>(input, "type");
    return (name ? findElementType(&ElementTraits::name, *name) : std::nullopt).value_or(ElementType::F32);
}

bool mayHoldPixels(const Node& input) {
    const auto* shape = attributeOf<Shape>(input, "shape");
    const ElementType element = statedElement(input);
    return shape && pictureAxesOf(*shape) && (isFloat(element) || (isInteger(element) && shape->size() > 2));
}

bool holdsPictureFiles(const Node& input) {
    const auto* samples = attributeOf<Tensor>(input, "samples");
    return samples && samples->element() == ElementType::String && isNumber(statedElement(input)) &&
           samples->size() > 0 && isImage(samples->values<std::string_view>()[0]);
}

bool fitsShape(std::span<const std::int64_t> extents, std::span<const Dim> shape) {
    return std::ranges::equal(shape, extents,
                              [](const Dim& dim, std::int64_t size) { return !dim.conflictsWith(size); });
}

bool samplesFit(const Tensor& samples, const Shape& input) {
    if (input.empty())
        return samples.extents().size() <= 1;
    return !samples.extents().empty() &&
           fitsShape(std::span(samples.extents()).subspan(1), std::span(input).subspan(1));
}

void addInterface(Registry& registry) {
    registry.add(withAttributes(
        input(), {pictureAttributes(), textAttributes(), soundAttributes(), tableAttributes()}));
    registry.add(withAttributes(output(), {presentationAttributes()}));
    registry.add(constant());
}

} // namespace ty::ops
