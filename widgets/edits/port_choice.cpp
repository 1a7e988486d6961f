#include "widgets/edits/port_choice.h"

#include "engine/edit/parameters.h"
#include "engine/ir/bodies.h"
#include "engine/ir/routing.h"
#include "engine/ops/builtin.h"
#include "widgets/edits/blocks.h"

#include <algorithm>

namespace ty::ui {
namespace {

bool takesData(const Node& node, const Operator& definition, int port) {
    const InputPort* input = definition.inputPort(port);
    return input && isOffered(node, *input) && !node.is(own::input) && !node.boundWeight(port) &&
           !(node.is(own::loop) && port < firstCarriedPort) &&
           (input->kind == PortKind::Data || input->kind == PortKind::Operand);
}

Node newNodeOf(const Operator& definition) {
    Graph scratch;
    return scratch.node(addNode(scratch, definition));
}

/// Initialising this many random parameters for each operator would make a menu slow to open.
bool wouldHaveManyParameters(const NodeContext& context) {
    constexpr std::int64_t many = 200'000;
    return std::ranges::any_of(wantedParameters(context), [](const ParameterSpec& spec) {
        return spec.extents && elementCount(*spec.extents) > many;
    });
}

} // namespace

bool isOffered(const Node& node, const InputPort& input) {
    return input.shownWith.empty() || node.attributes.contains(input.shownWith);
}

std::optional<int> dataPortOf(const Node& node, const Operator& definition) {
    for (int port = 0; port < std::ssize(definition.inputs); ++port) {
        if (takesData(node, definition, port))
            return port;
    }
    return std::nullopt;
}

std::optional<int> freePortFor(const Node& node, const Operator& definition, const ValueFacts* carried) {
    const bool isChoice = carried && (choosesByIndex(node) ? isInteger(carried->type.element)
                                                           : carried->type.element == ElementType::Bool);
    const bool hasSpare = definition.isVariadic() && !node.hasBody();
    std::optional<int> found;
    for (int port = 0; port < std::max<int>(static_cast<int>(definition.inputs.size()),
                                            node.inputCount() + (hasSpare ? 1 : 0));
         ++port) {
        const InputPort* input = definition.inputPort(port);
        if (!input || node.hasInput(port))
            continue;
        if (isChoice && input->kind == PortKind::Predicate)
            return port;
        if (!found && takesData(node, definition, port))
            found = port;
    }
    return found;
}

std::optional<int> mainOutputOf(const Node& node) {
    return node.outputs.empty() ? std::nullopt : std::optional(node.is(own::switchNode) ? 1 : 0);
}

bool canSplice(const Operator& definition) {
    const Node node = newNodeOf(definition);
    return dataPortOf(node, definition) && mainOutputOf(node);
}

bool canRead(const Operator& definition, const ValueFacts* value) {
    if (definition.category == Category::Blocks || definition.category == Category::Library) {
        const Block* block = blockOf(definition);
        return !value || !block ||
               ((block->rank ? value->type.rank() == *block->rank : value->type.rank() >= 2) &&
                isFloat(value->type.element));
    }
    if (definition.type == "BodyOutput") // It takes anything, and cannot be tried outside a body.
        return true;
    const Registry& registry = builtinOperators();
    Graph graph;
    const Value source{addNode(graph, registry.get("Input")), 0};
    const NodeId id = addNode(graph, definition);
    const std::optional<int> first = freePortFor(graph.node(id), definition, value);
    if (!first || !value || definition.category == Category::Control)
        return first.has_value();

    graph.update(source.node, [&](Node& input) { input.fixedType = value->type; });
    for (int port = *first; port < std::ssize(definition.inputs); ++port) {
        if (port == first ||
            (takesData(graph.node(id), definition, port) && !definition.inputs[port].optional))
            graph.connect({id, port}, source);
    }
    try {
        const Analysis unsized = analyze(graph, registry);
        if (wouldHaveManyParameters(contextOf(graph, registry, unsized, id)))
            return true;
    } catch (const Error&) {
        return false;
    }
    fitParameters(graph, registry);
    // Errors about ports that are still empty are not caused by this value.
    return std::ranges::all_of(analyze(graph, registry).diagnostics, [&](const Diagnostic& problem) {
        return problem.node != id || problem.severity != Severity::Error ||
               (problem.port && !graph.node(id).hasInput(*problem.port));
    });
}

bool canFeed(const Operator& definition, const Document& document, InputRef inputRef) {
    const Operator* reader = document.operatorOf(inputRef.node);
    const InputPort* port = reader ? reader->inputPort(inputRef.port) : nullptr;
    if (definition.outputs.empty())
        return false;
    return !port || port->kind != PortKind::Predicate || definition.category == Category::Logic ||
           definition.type == "Constant" || definition.type == "Input" || definition.type == "ArgMax";
}

} // namespace ty::ui
