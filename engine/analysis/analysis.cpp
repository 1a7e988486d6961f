#include "engine/analysis/analysis.h"

#include "engine/analysis/body_analysis.h"
#include "engine/analysis/control_flow.h"
#include "engine/analysis/row_inference.h"
#include "engine/analysis/row_joins.h"
#include "engine/analysis/size_arithmetic.h"
#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "engine/ir/bypass.h"
#include "engine/ir/imported.h"
#include "engine/ir/kept_in_f32.h"
#include "engine/ir/portable_kernel.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

/// The analysis evaluates only constants up to this size, which covers shape arithmetic. Larger ones are left
/// to the worker, so that editing stays fast.
constexpr std::int64_t maxEvaluatedElements = 256;
constexpr std::size_t maxEvaluatedBytes = 1 << 14;

/// Limits generated parameters, so that a mistyped size gives an error on the node instead of exhausting
/// memory.
constexpr std::int64_t maxGeneratedElements = std::int64_t{1} << 28;

std::string_view hintFor(PortKind unconnected) {
    if (unconnected == PortKind::Predicate)
        return "; wire a comparison to it, or a Constant of true or false";
    return unconnected == PortKind::Operand ? "; wire it, or type a value in the inspector" : "";
}

void checkPorts(const Node& node, const Operator& definition) {
    for (int port = 0; port < std::max<int>(node.inputCount(), static_cast<int>(definition.inputs.size()));
         ++port) {
        const InputPort* input = definition.inputPort(port);
        if (node.hasInput(port) && (!input || !input->opsets.contains(node.opset)))
            failAt(port, "{} has no input {} in opset {}", node.op, port, node.opset);
        const bool madeLater =
            node.sizesParameters && kindOfPort(node, definition, port) == PortKind::Parameter;
        if (input && !node.hasInput(port) && !input->optional && !madeLater)
            failAt(port, "{} is not connected{}",
                   input->name == "X" ? "its input" : definition.inputName(port), hintFor(input->kind));
    }
    const auto needed =
        std::ranges::count_if(definition.outputs, [](const OutputPort& output) { return !output.optional; });
    const bool hasAnyNumber = node.is(own::backward) || (needed > 0 && definition.outputs.back().variadic);
    if (node.outputCount() < needed || (node.outputs.size() > definition.outputs.size() && !hasAnyNumber))
        fail("it has {}, but {} gives {}", formatCount(node.outputCount(), "output"), node.op, needed);
}

NodeState stateOfInputs(const Node& node, const Analysis& analysis) {
    NodeState state = NodeState::Valid;
    for (int port = gatePort; port < node.inputCount(); ++port) {
        if (const Value* wire = node.wire(port))
            state = std::max(state, std::min(analysis.of(wire->node).state, NodeState::Blocked));
    }
    return state;
}

void checkKindsOfInputs(const NodeContext& context) {
    const Operator& definition = context.definition();
    for (int port = 0; port < context.node().inputCount(); ++port) {
        if (!context.has(port))
            continue;
        if (context.element(port) == ElementType::String && !definition.takes.strings)
            failAt(port, "{} is not defined for the type string", definition.title);
        if (isLowBit(context.element(port)) && !definition.takes.lowBit)
            failAt(port, "{} is not defined for the type {}; cast or dequantise it first", definition.title,
                   nameOf(context.element(port)));
        if (context.type(port).isNone() && !definition.takes.tables)
            failAt(port, "{} is an optional that holds nothing", definition.inputName(port));
        if (context.type(port).isTable() && !definition.takes.tables)
            failAt(port, "{} is not defined for a table; take an entry with Select from table",
                   definition.title);
    }
}

bool isWorthEvaluating(const NodeContext& context, const std::vector<TensorType>& types) {
    for (int port = 0; port < context.node().inputCount(); ++port) {
        if (!context.has(port))
            continue;
        const Tensor* constant = context.constant(port);
        if (context.definition().unreadPorts.contains(port)
                ? !isConcrete(context.type(port))
                : !constant || !isSmall(context.type(port)) ||
                      constant->serialised().size() > maxEvaluatedBytes)
            return false;
    }
    // A result that depends on the phase, on a branch or on random numbers is never constant.
    return context.definition().kernel && !context.definition().enterPhase && !context.traits().isRandom &&
           !context.node().joinsBranches() && std::ranges::all_of(types, isSmall);
}

/// Checks the stored parameters against the wanted shapes. The editor keeps them consistent, so they differ
/// only in a document that was changed by other means.
void checkBoundParameters(const NodeContext& context, const std::vector<ParameterSpec>& wanted) {
    for (const ParameterSpec& spec : wanted) {
        if (spec.extents && context.node().boundWeight(spec.port) &&
            context.extents(spec.port) != *spec.extents) {
            failAt(spec.port, "its settings ask for a {} of {}, but the stored one is {}",
                   context.definition().inputName(spec.port), toString(*spec.extents),
                   toString(context.shape(spec.port)));
        }
    }
}

std::vector<TensorType> checkedOutputTypes(const NodeContext& context) {
    std::vector<TensorType> types = context.outputTypes();
    for (const TensorType& type : types) {
        if (type.shape.size() > maxRank)
            fail("the result has {} dimensions; the limit is {}", type.rank(), maxRank);
        checkElementCount(type.shape);
    }
    return types;
}

/// Empty when only a run can tell the types.
std::optional<std::vector<ValueFacts>> inferOutputs(const NodeContext& context) {
    checkKindsOfInputs(context);
    if (waitsForRun(context))
        return std::nullopt;
    const std::vector<ParameterSpec> parameters = wantedParameters(context);
    std::vector<TensorType> types = checkedOutputTypes(context);
    checkBoundParameters(context, parameters);
    const std::vector<Tensor> values =
        isWorthEvaluating(context, types) ? evaluate(context) : std::vector<Tensor>();
    std::vector<ValueFacts> outputs(types.size());
    for (std::size_t port = 0; port < types.size(); ++port)
        outputs[port] = {std::move(types[port]),
                         port < values.size() ? std::optional(values[port]) : std::nullopt};
    if (outputs.size() == 1 && values.empty())
        followSizeArithmetic(context, outputs[0]);
    return outputs;
}

bool dependsOnInputs(const Graph& graph, const Node& node, const Analysis& analysis) {
    const auto at = [&](const Node& reader, int port) {
        return reader.wire(port) && analysis.of(reader.wire(port)->node).dependsOnInputs;
    };
    if (node.is(own::bodyInput))
        return at(graph.node(node.parent), inputRefOf(graph, node).port);
    const int read = node.is(own::switchNode) ? 1 : node.inputCount();
    return node.is(own::input) ||
           std::ranges::any_of(std::views::iota(0, read), [&](int port) { return at(node, port); });
}

void inferBypassed(const Graph& graph, const Node& node, Analysis& analysis) {
    checkBypass(node);
    const Node identity = asPassThrough(node);
    NodeFacts& facts = analysis.nodes.at(node.id);
    facts.state = stateOfInputs(identity, analysis);
    if (facts.state == NodeState::Valid)
        facts.outputs = {passedInto(graph, analysis, *identity.wire(0), facts.guard)};
}

[[noreturn]] void refuseUndefined(const Node& node) {
    const std::string name = node.domain.empty() ? node.op : node.domain + "." + node.op;
    if (const auto* reason = attributeOf<std::string>(node, refusalAttribute))
        fail("this {} cannot run: {}", name, *reason);
    fail("unknown operator '{}'", name);
}

void inferNode(const Graph& graph, const Registry& registry, const Node& node, Analysis& analysis) {
    const Operator* definition = registry.find(node);
    if (!definition)
        refuseUndefined(node);
    checkAttributes(node, *definition);
    if (!node.hasBody())
        checkPorts(node, *definition);
    if (node.gate && analysis.guardOf(*node.gate).empty()) {
        analysis.diagnostics.push_back({Severity::Warning, node.id, gatePort,
                                        "its gate never closes, since a gate ignores the value on its wire; "
                                        "take the wire from a port of a Switch"});
    }
    if (crossesBoundary(node)) {
        inferAcrossBoundary(graph, node, analysis);
        divideAcrossBoundary(graph, registry, node, analysis);
        return;
    }

    NodeFacts& facts = analysis.nodes.at(node.id);
    facts.state = stateOfInputs(node, analysis);
    if (facts.state == NodeState::Blocked)
        return;
    checkControlFlow(graph, node, analysis);
    if (joinsRows(node, analysis))
        return inferRowMerge(graph, node, analysis);
    facts.dividedPorts = chooseDividedPorts(graph, registry, analysis, node);
    if (facts.state == NodeState::Deferred)
        return;
    std::optional<std::vector<ValueFacts>> outputs;
    try {
        const NodeContext context = dividedContextOf(graph, registry, analysis, node);
        outputs = inferOutputs(context);
        if (outputs && dividesRows(node, analysis))
            divideSwitchOutputs(graph, analysis, node, *outputs);
        else if (outputs)
            warnOfMixedRows(graph, context, *outputs, analysis);
    } catch (const Error& error) {
        // Exporters write one branch for each input shape, so a branch that is not taken may fail inference.
        if (!isRuledOut(graph, analysis, facts.guard))
            throw;
        analysis.diagnostics.push_back(
            {Severity::Warning, node.id, std::nullopt,
             std::format("its branch is not taken, and would fail: {}", error.what())});
    }
    if (outputs)
        facts.outputs = std::move(*outputs);
    else
        facts.state = NodeState::Deferred;
}

} // namespace

const ValueFacts* Analysis::factsOf(Value value) const {
    const std::vector<ValueFacts>& outputs = of(value.node).outputs;
    return value.port < std::ssize(outputs) ? &outputs[value.port] : nullptr;
}

bool isSmall(const TensorType& type) {
    return isConcrete(type) && !type.isTable() && product(type.shape).size() <= maxEvaluatedElements;
}

bool waitsForRun(const NodeContext& context) {
    const Operator& definition = context.definition();
    for (int port = 0; port < context.node().inputCount(); ++port) {
        if (!context.has(port) || context.constant(port) ||
            kindOfPort(context.node(), definition, port) != PortKind::Setting)
            continue;
        const InputPort& input = *definition.inputPort(port);
        if (input.kind == PortKind::Setting && !input.literalType && !isInteger(context.element(port)))
            failAt(port, "{} must be whole numbers, not {}", input.name, toString(context.type(port)));
        if (!input.takesExpressions || !isSmall(context.type(port)))
            return true;
    }
    return definition.dependsOnRun && definition.dependsOnRun(context);
}

std::vector<TensorType> inferConcreteTypes(const NodeContext& context) {
    checkKindsOfInputs(context);
    if (waitsForRun(context))
        throw std::logic_error(std::format("the types of {} still depend on the run", context.node().name));
    return checkedOutputTypes(context);
}

bool Analysis::hasErrors() const {
    return std::ranges::count(diagnostics, Severity::Error, &Diagnostic::severity) > 0;
}

void checkAttributes(const Node& node, const Operator& definition) {
    for (const auto& [name, value] : node.attributes) {
        if (name == keptInF32Attribute)
            continue;
        const AttributeSpec* spec = definition.attribute(name);
        if (!spec || !spec->opsets.contains(node.opset))
            fail("{} has no attribute '{}' in opset {}", node.op, name, node.opset);
        if (kindOf(value) != spec->kind)
            fail("the attribute '{}' must be {}, not {}", name, describe(spec->kind),
                 describe(kindOf(value)));
        const auto allowed = spec->choices | std::views::keys;
        const auto describeChoice = [](const auto& choice) {
            const std::string stored = formatAttribute(choice.first);
            return kindOf(choice.first) == AttributeKind::Text
                       ? stored
                       : std::format("{} ({})", stored, choice.second);
        };
        if (!allowed.empty() && std::ranges::find(allowed, value) == allowed.end())
            fail("the attribute '{}' is {}; it can be {}", name, formatAttribute(value),
                 join(spec->choices, ", ", describeChoice));
    }
}

std::vector<ParameterSpec> wantedParameters(const NodeContext& context) {
    if (!context.node().sizesParameters || !context.definition().parameters)
        return {};
    std::vector<ParameterSpec> specs = context.definition().parameters(context);
    for (const ParameterSpec& spec : specs) {
        if (spec.extents && elementCount(*spec.extents) > maxGeneratedElements) {
            fail("its {} would be {}; the limit is {}", context.definition().inputName(spec.port),
                 toString(*spec.extents), formatCount(maxGeneratedElements, "element"));
        }
    }
    return specs;
}

void analyzeNode(const Graph& graph, const Registry& registry, NodeId id, Analysis& analysis) {
    const Node& node = graph.node(id);
    analysis.order.push_back(id);
    NodeFacts& facts = analysis.nodes[id];
    const bool passesOn = isBypassed(node);
    if (passesOn)
        assignGuards(graph, asPassThrough(node), analysis, facts);
    else
        assignGuards(graph, node, analysis, facts);
    facts.dependsOnInputs = dependsOnInputs(graph, node, analysis);
    try {
        if (passesOn)
            inferBypassed(graph, node, analysis);
        else
            inferNode(graph, registry, node, analysis);
    } catch (const Error& error) {
        const auto* atPort = dynamic_cast<const PortError*>(&error);
        facts.state = NodeState::Invalid;
        facts.outputs.clear();
        analysis.diagnostics.push_back(
            {Severity::Error, id, atPort ? std::optional(atPort->port()) : std::nullopt, error.what()});
    }
}

Analysis analyze(const Graph& graph, const Registry& registry) {
    Analysis analysis;
    for (const NodeId id : topologicalOrder(graph))
        analyzeNode(graph, registry, id, analysis);
    return analysis;
}

NodeContext contextOf(const Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id) {
    const Node& node = graph.node(id);
    std::vector<std::optional<ValueFacts>> inputs(node.inputs.size());
    for (int port = 0; port < node.inputCount(); ++port) {
        if (const Tensor* tensor = graph.boundTensor(node, port))
            inputs[port] = ValueFacts{tensor->type(), *tensor};
        else if (const ValueFacts* facts = node.wire(port) ? analysis.factsOf(*node.wire(port)) : nullptr)
            inputs[port] = *facts;
    }
    return {node, *registry.find(node), std::move(inputs)};
}

double flopsOf(const Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id) {
    if (analysis.of(id).state != NodeState::Valid || isBypassed(graph.node(id)) || isSpare(graph, id))
        return 0;
    const NodeContext context = std::ranges::any_of(analysis.of(id).guard, &Condition::dividesRows)
                                    ? contextAtNominalRows(graph, registry, analysis, graph.node(id))
                                    : contextOf(graph, registry, analysis, id);
    for (int port = 0; port < context.node().inputCount(); ++port) {
        const bool isOpenSetting = !context.constant(port) && kindOfPort(context.node(), context.definition(),
                                                                         port) == PortKind::Setting;
        if (context.has(port) && (isOpenSetting || !isConcrete(context.type(port))))
            return 0;
    }
    return context.definition().flops ? context.definition().flops(context) : 0;
}

std::string describe(const Graph& graph, const Diagnostic& diagnostic) {
    return std::format("{}: {}", graph.node(diagnostic.node).name, diagnostic.message);
}

void requireNoErrors(const Graph& graph, const Analysis& analysis) {
    std::vector<Diagnostic> errors = analysis.diagnostics;
    std::erase_if(errors,
                  [](const Diagnostic& diagnostic) { return diagnostic.severity != Severity::Error; });
    if (!errors.empty())
        throw NodeError(errors[0].node,
                        join(errors, "\n", [&](const Diagnostic& error) { return describe(graph, error); }));
}

} // namespace ty
