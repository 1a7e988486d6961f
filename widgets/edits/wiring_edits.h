#pragma once

#include "widgets/document/document.h"

/// Edits that change several wires at once. Each is one undo step, and throws Error with the reason if it
/// cannot be made.
namespace ty::ui {

/// What a new node is joined to. With both, it goes into the wire between them.
struct Attachment {
    std::optional<Value> from;
    std::optional<InputRef> to;
};

Attachment attachmentInWire(const Graph& graph, InputRef wire);

/// In the body that is on the canvas, where an Input or Output becomes a port. Selects the new node.
NodeId placeNode(Document& document, const Operator& definition, Position position,
                 const Attachment& attachment = {});

/// Whether the node has an input and an output that nothing uses yet, and the wire makes no cycle with it.
bool canSpliceInto(const Document& document, NodeId id, InputRef wire);
void spliceInto(Document& document, NodeId id, Position position, InputRef wire);

/// Deletes the selected nodes. What read them reads what they read.
void dissolveSelection(Document& document);

/// Keeps its wires, as far as the operator has ports for them, and the settings that both operators have.
void replaceOperator(Document& document, NodeId id, const Operator& definition);

/// If all the selected nodes are bypassed, none is any longer. Otherwise all are.
void toggleBypass(Document& document);

/// Puts a loose node into a wire, without a place on the canvas or an undo step.
void wireThrough(Graph& graph, NodeId id, const Operator& definition, InputRef wire);

void cutWires(Document& document, const std::vector<InputRef>& wires);

} // namespace ty::ui
