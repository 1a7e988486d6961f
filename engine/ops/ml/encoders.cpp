// Operators that look categories and labels up in fitted lists.

#include "engine/ops/families.h"
#include "engine/ops/ml/features.h"
#include "engine/ops/ml/zip_map.h"

#include <cmath>

namespace ty::ops {
namespace {

/// Gives each key its value, and anything else the fallback.
struct Mapping {
    Tensor keys;
    Tensor values;
    Tensor fallback;
    KeyIndex::Repeats repeats = KeyIndex::Repeats::Last;
    bool findsNan = true;
};

Tensor fallbackOf(const NodeContext& context, ElementType element) {
    if (const std::optional<Tensor> stated = findListAmong(context, {"default_tensor"})) {
        if (stated->size() != 1 || stated->element() != element)
            fail("its default must be one {}, not {}", nameOf(element), toString(stated->type()));
        return *stated;
    }
    if (element == ElementType::String)
        return Tensor::fromStrings({1}, {context.get<std::string>("default_string")});
    if (isFloat(element))
        return Tensor::fromValues(element, {1}, {context.real("default_float")});
    return Tensor::fromIntegers({context.integer("default_int64")}).convertedTo(element);
}

/// Maps strings to their numbers, or numbers to their strings, as the input's type demands.
Mapping eitherWay(const NodeContext& context, const Tensor& strings, const Tensor& numbers) {
    if (context.element() == ElementType::String)
        return {strings, numbers, fallbackOf(context, ElementType::I64)};
    return {numbers, strings, fallbackOf(context, ElementType::String)};
}

Mapping categoryMapping(const NodeContext& context) {
    return eitherWay(context, listAmong(context, {"cats_strings"}), listAmong(context, {"cats_int64s"}));
}

Mapping labelMapping(const NodeContext& context) {
    constexpr int nanKeysOpset = 4;
    if (context.node().opset == 1) {
        const Tensor classes = listAmong(context, {"classes_strings"});
        return eitherWay(context, classes,
                         Tensor::generate(ElementType::I64, {classes.size()},
                                          [](std::int64_t at) { return static_cast<double>(at); }));
    }
    const Tensor values =
        listAmong(context, {"values_strings", "values_int64s", "values_floats", "values_tensor"});
    return {listAmong(context, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}), values,
            fallbackOf(context, values.element()), KeyIndex::Repeats::First,
            context.node().opset >= nanKeysOpset};
}

Kernel mappingKernel(const NodeContext& context, const Mapping& mapping) {
    const bool skipsNan = !mapping.findsNan && isFloat(mapping.keys.element());
    return [mapping, skipsNan, index = KeyIndex(mapping.keys, mapping.repeats),
            count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        for (std::int64_t at = 0; at < count; ++at) {
            const std::int64_t found = index.find(buffers.inputs[0], at);
            if (found < 0 || (skipsNan && std::isnan(mapping.keys.at(found))))
                copyElement(mapping.fallback, 0, buffers.outputs[0], at);
            else
                copyElement(mapping.values, found, buffers.outputs[0], at);
        }
    };
}

Operator mapper(Operator definition, Mapping (*mappingOf)(const NodeContext&)) {
    definition.category = Category::Select;
    definition.inputs = {{"X"}};
    definition.takes = anyTensor;
    definition.attributes.insert(
        definition.attributes.end(),
        {integerAttribute("default_int64", "", -1, "The integer for an input that is not listed."),
         {.name = "default_string",
          .kind = AttributeKind::Text,
          .fallback = "_Unused",
          .help = "The string for such an input."}});
    definition.infer = [mappingOf](const NodeContext& context) {
        const Mapping mapping = mappingOf(context);
        if (mapping.keys.size() != mapping.values.size())
            fail("it has {} but {}", formatCount(mapping.keys.size(), "key"),
                 formatCount(mapping.values.size(), "value"));
        if (mapping.keys.element() != context.element())
            failAt(0, "its keys are {}, but its input is {}", nameOf(mapping.keys.element()),
                   nameOf(context.element()));
        return Types{{mapping.values.element(), context.shape(0)}};
    };
    definition.kernel = [mappingOf](const NodeContext& context) {
        return mappingKernel(context, mappingOf(context));
    };
    return mlOperator(std::move(definition));
}

Tensor categoriesOf(const NodeContext& context) {
    return listAmong(context, {context.element() == ElementType::String ? "cats_strings" : "cats_int64s"});
}

Types inferOneHotEncoder(const NodeContext& context) {
    TensorType result{ElementType::F32, context.shape(0)};
    result.shape.emplace_back(categoriesOf(context).size());
    return {result};
}

/// A float stands for the category of its whole part.
std::int64_t findCategory(const KeyIndex& index, ElementType element, const std::byte* data,
                          std::int64_t at) {
    if (element == ElementType::String || element == ElementType::I64)
        return index.find(data, at);
    const double value = loadElement(element, data, at);
    if (std::isnan(value) || std::abs(value) >= 0x1p63)
        return -1;
    const auto whole = static_cast<std::int64_t>(value);
    return index.find(reinterpret_cast<const std::byte*>(&whole), 0);
}

Kernel oneHotEncoderKernel(const NodeContext& context) {
    const Tensor categories = categoriesOf(context);
    return [index = KeyIndex(categories, KeyIndex::Repeats::Last), width = categories.size(),
            element = context.element(), count = elementCount(context.extents(0)),
            allowsUnknown = context.flag("zeros")](const KernelBuffers& buffers) {
        std::fill_n(buffers.out<float>(), count * width, 0.0F);
        for (std::int64_t at = 0; at < count; ++at) {
            if (const std::int64_t found = findCategory(index, element, buffers.inputs[0], at); found >= 0)
                buffers.out<float>()[at * width + found] = 1;
            else if (!allowsUnknown)
                fail("{} is not one of its categories",
                     formatElement(Tensor(TensorView{{element}, buffers.inputs[0] + at * bytesOf(element)}),
                                   0));
        }
    };
}

Types inferZipMap(const NodeContext& context) {
    if (context.element() != ElementType::F32)
        failAt(0, "expected scores of f32, got {}", nameOf(context.element()));
    const Dim samples = sampleCount(context);
    const std::int64_t count = listAmong(context, {"classlabels_int64s", "classlabels_strings"}).size();
    if (const Dim& width = context.shape(0).back(); width.conflictsWith(count))
        failAt(0, "expected a score for each of {}, got {}", formatCount(count, "label"), width.size());
    return {{ElementType::F32, {samples, count}}};
}

std::vector<AttributeSpec> labelEncoderAttributes() {
    std::vector<AttributeSpec> specs{
        inOpsets({.last = 1}, learntAttribute("classes_strings", AttributeKind::TextList,
                                              "Strings, each of which maps to its position and back."))};
    for (const auto& [role, help] :
         {std::pair<std::string, std::string>{"keys", "The keys"}, {"values", "Their values"}}) {
        specs.insert(specs.end(),
                     {learntAttribute(role + "_strings", AttributeKind::TextList, help + ", as strings."),
                      learntAttribute(role + "_int64s", AttributeKind::IntegerList, help + ", as integers."),
                      learntAttribute(role + "_floats", AttributeKind::RealList, help + ", as floats."),
                      learntAttribute(role + "_tensor", AttributeKind::Values, help + ", in any type.")});
    }
    specs.insert(specs.end(), {learntAttribute("default_tensor", AttributeKind::Values,
                                               "The value for an input that is not listed."),
                               realAttribute("default_float", "", -0.0F, "The float for such an input.")});
    return specs;
}

} // namespace

Texts keysOfZipMap(const Node& node) {
    const auto* strings = attributeOf<Texts>(node, "classlabels_strings");
    Texts keys = strings ? *strings : Texts();
    if (const auto* numbers = attributeOf<Integers>(node, "classlabels_int64s"))
        std::ranges::transform(*numbers, std::back_inserter(keys),
                               [](std::int64_t key) { return std::to_string(key); });
    return keys;
}

void addEncoders(Registry& registry) {
    const AttributeSpec numberCategories =
        learntAttribute("cats_int64s", AttributeKind::IntegerList, "The categories, as integers.");
    const AttributeSpec stringCategories =
        learntAttribute("cats_strings", AttributeKind::TextList, "The categories, as strings.");

    registry.add(mapper({.type = "LabelEncoder",
                         .title = "Map labels",
                         .namePrefix = "labels",
                         .aliases = {"OrdinalEncoder", "dictionary"},
                         .help = "Replaces each key with its value.",
                         .attributes = labelEncoderAttributes()},
                        labelMapping));
    registry.add(mapper({.type = "CategoryMapper",
                         .title = "Map categories",
                         .namePrefix = "categories",
                         .help = "Replaces each string with its integer, or each integer with its string.",
                         .attributes = {numberCategories, stringCategories}},
                        categoryMapping));
    registry.add(mlOperator({
        .type = "OneHotEncoder",
        .title = "Encode categories",
        .namePrefix = "encoder",
        .category = Category::Select,
        .help = "Adds a last axis of f32 with a place for each category, and a 1 in that of the value.",
        .inputs = {{"X"}},
        .attributes = {numberCategories, stringCategories,
                       flagAttribute("zeros", "Allow unknown", true,
                                     "An unknown category gives zeros. Otherwise it is an error.")},
        .takes = {.strings = true},
        .infer = inferOneHotEncoder,
        .kernel = oneHotEncoderKernel,
    }));
    registry.add(mlOperator({
        .type = std::string(zipMap.type),
        .title = "Name scores",
        .namePrefix = "scores",
        .category = Category::Tables,
        .help =
            "Gives each column of scores its class's label. The result is the same matrix, where ONNX has a "
            "map for each row.",
        .inputs = {{"X"}},
        .attributes = {learntAttribute("classlabels_int64s", AttributeKind::IntegerList,
                                       "The labels, if they are numbers."),
                       learntAttribute("classlabels_strings", AttributeKind::TextList,
                                       "The labels, if they are strings.")},
        .infer = inferZipMap,
        .kernel = copyingKernel,
        .lacksGradient = true,
    }));
}

} // namespace ty::ops
