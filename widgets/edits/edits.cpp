#include "widgets/edits/edits.h"

#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "engine/ir/routing.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/rules.h"
#include "widgets/edits/loop_edits.h"
#include <algorithm>

namespace ty::ui {
namespace {

/// An ArgMax or a Top k chooses along an axis, whose length is then the number of ports.
std::int64_t choicesBehind(const Document& document, Value index) {
    const Node& node = document.graph().node(index.node);
    if (!node.is("ArgMax") && !node.is("ArgMin") && !node.is("TopK"))
        return 2;
    const NodeContext context = document.contextOf(index.node);
    const Dim& length = context.shape(0)[ops::resolveAxis(context.integer("axis"), context.type(0).rank())];
    return std::clamp<std::int64_t>(length.size(), 2, maxSwitchPorts);
}

void fitPortsToPredicate(Node& switchNode, const Document& document, Value predicate) {
    const ValueFacts* facts = document.analysis().factsOf(predicate);
    if (facts && isInteger(facts->type.element))
        switchNode.attributes.try_emplace("ports", choicesBehind(document, predicate));
    else if (facts && facts->type.element == ElementType::Bool && switchNode.outputCount() == 2)
        switchNode.attributes.erase("ports");
}

} // namespace

void moveNodes(Document& document, const Positions& positions, const QString& title) {
    document.edit(title, [&](Model& model) {
        for (const auto& [id, position] : positions)
            model.positions[id] = position;
    });
}

void deleteSelection(Document& document) {
    const Selection selection = document.selection();
    document.edit("delete", [&](Model& model) {
        if (selection.wire)
            model.graph.connect(*selection.wire, {});
        if (selection.note)
            model.notes.erase(*selection.note);
        removeKeepingPairs(model.graph, selection.nodes);
    });
}

void placeNote(Document& document, Position position, std::optional<FrameSize> frame) {
    const std::map<NoteId, Note>& notes = document.model().notes;
    const auto id =
        static_cast<NoteId>(notes.empty() ? 1 : static_cast<std::uint32_t>(notes.rbegin()->first) + 1);
    document.edit(frame ? "add frame" : "add note",
                  [&](Model& model) { model.notes[id] = {{}, position, document.scope(), frame}; });
    document.select({.note = id});
}

void changeNote(Document& document, NoteId id, const Note& note) {
    document.edit("change note", [&](Model& model) { model.notes[id] = note; });
}

std::optional<std::string> refusalOf(const Document& document, Value from, InputRef to) {
    const Graph& graph = document.graph();
    if (from.node == to.node)
        return "A node cannot feed itself.";
    if (dependsOn(graph, from.node, to.node))
        return std::format("That would make a cycle: {} already depends on {}.", graph.node(from.node).name,
                           graph.node(to.node).name);
    const Operator* definition = document.operatorOf(to.node);
    const InputPort* port = definition ? definition->inputPort(to.port) : nullptr;
    const ValueFacts* facts = document.analysis().factsOf(from);
    // A Constant or an Input is given its type in the inspector, which may well come after the wire.
    const bool typeIsChosen = graph.node(from.node).is("Constant") || graph.node(from.node).is(own::input);
    if (port && port->kind == PortKind::Predicate && facts && facts->type.element != ElementType::Bool &&
        !isInteger(facts->type.element) && !typeIsChosen)
        return std::format("A predicate must be a bool or an index, and {} gives {}. {}",
                           graph.node(from.node).name, toString(facts->type),
                           product(facts->type.shape) == Dim(1)
                               ? "Put a Greater between them."
                               : "Compare one of its values with a Greater.");
    return std::nullopt;
}

void connectWire(Document& document, Value from, InputRef to, std::optional<InputRef> unplugged) {
    document.edit(unplugged ? "rewire" : "connect", [&](Model& model) {
        if (unplugged)
            model.graph.connect(*unplugged, {});
        model.graph.connect(to, from);
        if (model.graph.node(to.node).is(own::switchNode) && to.port == predicatePort)
            model.graph.update(to.node, [&](Node& node) { fitPortsToPredicate(node, document, from); });
    });
}

void disconnectWire(Document& document, InputRef inputRef) {
    document.edit("disconnect", [&](Model& model) { model.graph.connect(inputRef, {}); });
}

} // namespace ty::ui
