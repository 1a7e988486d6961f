#include "widgets/edits/edits.h"

#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "widgets/edits/loop_edits.h"

namespace ty::ui {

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
        !typeIsChosen)
        return std::format("A predicate must be a bool, and {} gives {}. {}", graph.node(from.node).name,
                           toString(facts->type),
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
    });
}

void disconnectWire(Document& document, InputRef inputRef) {
    document.edit("disconnect", [&](Model& model) { model.graph.connect(inputRef, {}); });
}

} // namespace ty::ui
