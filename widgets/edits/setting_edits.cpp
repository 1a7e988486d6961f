#include "widgets/edits/setting_edits.h"

#include "engine/core/expression.h"
#include "engine/core/literal.h"
#include "engine/core/text.h"
#include "engine/edit/attribute_edits.h"
#include "engine/edit/modules.h"
#include "engine/edit/named_settings.h"
#include "engine/edit/node_expressions.h"
#include "engine/edit/parameters.h"
#include "engine/edit/repeats.h"
#include "engine/edit/shared_weights.h"
#include "engine/ir/bodies.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/ops/control/interface.h"
#include "widgets/edits/loop_edits.h"
#include "widgets/edits/pruning_edits.h"

namespace ty::ui {
namespace {

QString titled(std::string_view verb, std::string_view subject) {
    return QString::fromStdString(std::format("{} {}", verb, subject));
}

/// The element type for a literal on this port. An operand gets the element type of the node's first input.
ElementType impliedType(const Document& document, InputRef inputRef) {
    const NodeContext context = document.contextOf(inputRef.node);
    const InputPort& port = *context.definition().inputPort(inputRef.port);
    if (port.literalType || port.kind == PortKind::Setting || port.kind == PortKind::Position)
        return port.literalType.value_or(ElementType::I64);
    return inputRef.port > 0 && context.has(0) && !context.type(0).isTable() ? context.element(0)
                                                                             : ElementType::F32;
}

/// What was typed into a field.
struct TypedText {
    std::string value;      ///< With any arithmetic worked out.
    std::string expression; ///< Empty unless the value follows settings.
};

/// `parse` reads a plain value, or throws Error. Text that it accepts, such as 3x3, is arithmetic only if it
/// mentions a setting.
TypedText workedOut(const Graph& graph, NodeId id, const std::string& text, bool isWhole,
                    const std::function<void()>& parse) {
    const Texts names = namesInExpression(text);
    const bool hasIndex = std::ranges::count(names, repetitionIndexName) > 0;
    if (hasIndex && !repetitionAround(graph, id))
        fail("{} counts repetitions, so it has a value only inside a Repeat", repetitionIndexName);
    if (hasIndex ||
        std::ranges::any_of(names, [&](const auto& name) { return graph.settings().contains(name); }))
        return {evaluateFor(graph, id, text, isWhole), text};
    try {
        parse();
        return {text};
    } catch (const Error&) {
        const bool mayBeMisspelt = !names.empty() && !graph.settings().empty();
        if (!mayBeMisspelt && text.find_first_of("+-*/%(", 1) == std::string::npos)
            throw;
    }
    return {evaluateFor(graph, id, text, isWhole)};
}

/// Empty for anything but a whole number, or arithmetic that gives one without any setting.
std::optional<std::int64_t> wholeNumberIn(const std::string& text) {
    try {
        return parseNumber<std::int64_t>(
            evaluateToText(text, [](const std::string& name) -> double { fail("{} is no number", name); }));
    } catch (const Error&) {
        return std::nullopt;
    }
}

void setExpression(Graph& graph, NodeId id, const std::string& field, const std::string& expression) {
    graph.update(id, [&](Node& node) {
        node.expressions.erase(field);
        if (!expression.empty())
            node.expressions[field] = expression;
    });
    // This reports what is wrong with an expression, which the edit would otherwise drop as overridden.
    evaluateExpressions(graph, builtinOperators(), id);
}

/// An Input's samples have its type. A Constant keeps its own when it gets an expression.
ElementType impliedType(const Node& node, const AttributeSpec& spec, bool hasExpression) {
    const auto* old = hasExpression ? attributeOf<Tensor>(node, spec.name) : nullptr;
    if (node.is(own::input))
        return ops::statedElement(node);
    return old && isNumber(old->element()) ? old->element() : ElementType::F32;
}

Attribute typedValue(const Node& node, const AttributeSpec& spec, const TypedText& typed) {
    return spec.kind == AttributeKind::Values
               ? parseLiteral(typed.value, impliedType(node, spec, !typed.expression.empty()))
               : parseAttribute(typed.value, spec.kind);
}

/// Gives `typed` the shape of `old`. A scalar fills the whole tensor, and a flat list is read in row-major
/// order.
Tensor inShapeOf(const Tensor& old, const Tensor& typed) {
    const bool fits = typed.extents().size() > 1 ? typed.type() == old.type() : typed.size() == old.size();
    if (!fits && !typed.extents().empty())
        fail("it is {}, so it needs {}, or one for all", toString(old.extents()),
             formatCount(old.size(), "number"));
    return {old.type(), [&](std::byte* data) {
                for (std::int64_t at = 0; at < old.size(); at += typed.size())
                    data = std::ranges::copy(typed.bytes(), data).out;
            }};
}

void checkModuleName(const Graph& graph, NodeId id, const std::optional<Attribute>& value) {
    if (!value)
        fail("a module needs a name");
    for (const NodeId other : instancesOf(graph, formatAttribute(*value))) {
        if (!haveSameWiring(graph, id, other))
            fail("{} is the name of another module, that of {}", formatAttribute(*value),
                 graph.node(other).name);
    }
}

void setModuleAttribute(Graph& graph, NodeId id, const std::string& name,
                        const std::optional<Attribute>& value) {
    const std::string module = moduleNameOf(graph.node(id));
    if (name == repeatCountAttribute) {
        if (!isRepeat(graph.node(id)))
            fail("only a Repeat has a count");
        if (!value)
            fail("a Repeat needs a count");
        graph.update(id, [&](Node& node) { node.attributes[name] = *value; });
    } else if (name == "module") {
        checkModuleName(graph, id, value);
        const std::string wanted = formatAttribute(value.value_or(module));
        if (wanted == module)
            return;
        giveOwnWeights(graph, builtinOperators(), id);
        nameModule(graph, id, wanted);
    } else if (!value || *value == Attribute(std::int64_t{0})) {
        giveOwnWeights(graph, builtinOperators(), id);
    } else if (const std::vector<NodeId> instances = instancesOf(graph, module); instances.size() < 2) {
        fail("it has no other instance to share weights with; add one first");
    } else {
        graph.update(id, [&](Node& node) { node.attributes[name] = *value; });
    }
}

void setAttribute(Model& model, const NodeContext& context, const std::string& name,
                  const std::optional<Attribute>& value) {
    const NodeId id = context.node().id;
    if (context.node().is(own::module)) {
        setModuleAttribute(model.graph, id, name, value);
        return;
    }
    if (context.node().is(own::loop)) {
        setCarriedCount(model, id, value ? std::get<std::int64_t>(*value) : 0);
        return;
    }
    model.graph.update(id, [&](Node& node) { ty::setAttribute(node, context, name, value); });
}

/// Parses an attribute. A single number applies to every spatial axis. Blank text gives no value.
std::optional<Attribute> parsedFor(const NodeContext& context, const AttributeSpec& spec,
                                   const TypedText& typed) {
    if (trimmed(typed.value).empty())
        return std::nullopt;
    Attribute value = typedValue(context.node(), spec, typed);
    if (auto* list = std::get_if<Integers>(&value); list && spec.perSpatialAxis > 0) {
        const std::size_t axes =
            context.has(0) && context.type(0).rank() > 2 ? context.shape(0).size() - 2 : 2;
        if (list->size() == 1)
            *list = Integers(axes, list->front());
        if (const Integers once = *list; once.size() == axes && spec.perSpatialAxis == 2)
            list->insert(list->end(), once.begin(), once.end());
    }
    return value;
}

} // namespace

void renameNode(Document& document, NodeId id, const std::string& name) {
    const NodeId parent = document.graph().node(id).parent;
    const Node* holder = document.graph().findNode(pathIn(document.graph(), parent, name));
    if (name.empty())
        fail("a node needs a name");
    if (holder && holder->id != id)
        fail("another node is called '{}'", name);
    if (holder)
        return;
    document.edit("rename", [&](Model& model) {
        moveNode(model.graph, id, parent, name);
        model.graph.update(id, [&](Node& node) {
            if (node.is(own::input) || node.is(own::output))
                node.attributes.erase("name");
        });
    });
}

std::optional<Attribute> effectiveAttribute(const Document& document, NodeId id, const AttributeSpec& spec) {
    const Node& node = document.graph().node(id);
    if (const auto own = node.attributes.find(spec.name); own != node.attributes.end())
        return own->second;
    // An imported Constant may hold its value in another attribute.
    if (const ValueFacts* facts = node.is("Constant") ? document.analysis().factsOf({id, 0}) : nullptr)
        return facts->constant;
    const std::optional<Attribute> fromWeights =
        node.sizesParameters ? std::nullopt : measuredAttribute(document.contextOf(id), spec);
    return fromWeights ? fromWeights : spec.fallback;
}

void changeAttribute(Document& document, const std::vector<NodeId>& ids, const AttributeSpec& spec,
                     const std::optional<Attribute>& value) {
    document.edit(titled("set", lowerCase(spec.label)), [&](Model& model) {
        for (const NodeId id : ids)
            setAttribute(model, document.contextOf(id), spec.name, value);
    });
}

bool takesExpression(const Node& node, const AttributeSpec& spec) {
    using enum AttributeKind;
    // A Loop's number of carried values decides its ports.
    return !node.is(own::loop) && spec.kind != Text && spec.kind != TextList && spec.kind != Dimensions &&
           (spec.kind != Values || !node.is(own::input));
}

void typeAttribute(Document& document, const std::vector<NodeId>& ids, const AttributeSpec& spec,
                   std::string_view text, const SettingValues& added) {
    const bool isWhole = spec.kind == AttributeKind::Integer || spec.kind == AttributeKind::IntegerList;
    const auto set = [&](Model& model, const std::vector<NodeId>& plain) {
        for (const auto& [name, value] : added)
            addSetting(model.graph, name, value);
        for (const NodeId id : plain) {
            const NodeContext context = document.contextOf(id);
            TypedText typed{std::string(text)};
            if (takesExpression(context.node(), spec))
                typed = workedOut(model.graph, id, typed.value, isWhole,
                                  [&] { parsedFor(context, spec, typed); });
            setAttribute(model, context, spec.name, parsedFor(context, spec, typed));
            setExpression(model.graph, id, spec.name, typed.expression);
        }
    };
    setKeepingWeights(document, titled("set", lowerCase(spec.label)), ids, spec.name,
                      wholeNumberIn(std::string(text)), set);
}

SettingValues settingsToAddFor(const Graph& graph, NodeId id, const std::string& expression,
                               const std::string& present) {
    constexpr int largestTried = 4'096;
    const std::string number = present.substr(0, present.find_first_of(" ,"));
    SettingValues added;
    for (const std::string& name : namesInExpression(expression)) {
        if (isSettingName(name) && !graph.settings().contains(name))
            added[name] = parseNumber<double>(number) ? number : "1";
    }
    if (added.size() != 1)
        return added;
    const std::string& name = added.begin()->first;
    try {
        for (int value = 1; value <= largestTried; ++value) {
            if (const std::string text = std::to_string(value);
                evaluateFor(graph, id, withNameReplaced(expression, name, text), false) == number)
                return {{name, text}};
        }
    } catch (const Error&) {
        return added; // The edit reports what is wrong with the expression.
    }
    return added;
}

std::string literalAt(const Document& document, InputRef inputRef) {
    const Tensor* tensor = document.graph().boundTensor(document.graph().node(inputRef.node), inputRef.port);
    if (!tensor)
        return {};
    return isShortEnoughToType(*tensor) ? formatLiteral(*tensor, impliedType(document, inputRef))
                                        : toString(tensor->type());
}

void typeLiteral(Document& document, InputRef inputRef, std::string_view text, const SettingValues& added) {
    const Node& node = document.graph().node(inputRef.node);
    const std::string port = document.operatorOf(inputRef.node)->inputName(inputRef.port);
    const std::string name =
        node.boundWeight(inputRef.port) ? *node.boundWeight(inputRef.port) : node.name + "." + port;
    const ElementType element = impliedType(document, inputRef);
    document.edit(titled("set", port), [&](Model& model) {
        if (trimmed(text).empty()) {
            model.graph.connect(inputRef, {});
            return;
        }
        for (const auto& [setting, value] : added)
            addSetting(model.graph, setting, value);
        TypedText typed{std::string(text)};
        if (isNumber(element))
            typed = workedOut(model.graph, node.id, typed.value, !isFloat(element),
                              [&] { parseLiteral(text, element); });
        const Tensor tensor = parseLiteral(typed.value, element);
        const bool keepsRole = node.boundWeight(inputRef.port) && isFloat(tensor.element());
        model.graph.bind(inputRef, name,
                         {tensor, keepsRole ? model.graph.weights().at(name).role : WeightRole::Constant});
        setExpression(model.graph, node.id, port, typed.expression);
    });
}

std::string weightText(const Document& document, const std::string& name) {
    const Tensor& tensor = document.graph().weights().at(name).tensor;
    return isShortEnoughToType(tensor) && tensor.size() > 0 ? formatLiteral(tensor, tensor.element())
                                                            : toString(tensor.type());
}

void typeWeight(Document& document, const std::string& name, std::string_view text) {
    const Weight& old = document.graph().weights().at(name);
    if (trimmed(text).empty())
        fail("a weight cannot be blank; one number fills all of it");
    Tensor typed = parseLiteral(text, old.tensor.element());
    if (typed.element() != old.tensor.element())
        fail("{} holds {}, not {}", name, nameOf(old.tensor.element()), nameOf(typed.element()));
    if (typed.extents().empty() || old.role != WeightRole::Constant)
        typed = withErrorContext(name, [&] { return inShapeOf(old.tensor, typed); });
    document.edit(titled("set", name), [&](Model& model) { setWeightValues(model.graph, name, typed); });
}

void toggleFrozen(Document& document) {
    const std::set<NodeId>& ids = document.selection().nodes;
    const bool freezes = std::ranges::none_of(ids, [&](NodeId id) { return isFrozen(document.graph(), id); });
    document.edit(freezes ? "freeze" : "unfreeze", [&](Model& model) {
        if (std::ranges::count_if(ids, [&](NodeId id) { return setFrozen(model.graph, id, freezes); }) == 0)
            fail("Nothing that is selected has parameters.");
    });
}

} // namespace ty::ui
