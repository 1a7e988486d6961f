#pragma once

#include "widgets/document/document.h"

/// Edits that change several wires at once. Each is one undo step, and throws Error with the reason if it
/// cannot be made.
namespace ty::ui {

/// What a new node is wired to. If both are set, the node is inserted into the wire between them.
struct Attachment {
    std::optional<Value> from;
    std::optional<InputRef> to;
};

Attachment attachmentInWire(const Graph& graph, InputRef wire);

/// Adds a node to the body on the canvas, and selects it. Inside a body, an Input or Output becomes a port.
NodeId placeNode(Document& document, const Operator& definition, Position position,
                 const Attachment& attachment = {});

/// Whether the node has an input and an output that nothing uses yet, and the wire makes no cycle with it.
bool canSpliceInto(const Document& document, NodeId id, InputRef wire);
void spliceInto(Document& document, NodeId id, Position position, InputRef wire);

/// Deletes the selected nodes, and reconnects their readers to the deleted nodes' inputs.
void deleteAndReconnect(Document& document);

/// Replaces the node's operator. It keeps the wires that the new operator has ports for, and the settings
/// that both operators have.
void replaceOperator(Document& document, NodeId id, const Operator& definition);

/// Bypasses the selected nodes, or ends the bypass if all of them are bypassed already.
void toggleBypass(Document& document);

/// Inserts an unwired node into a wire. It sets no position and makes no undo step.
void wireThrough(Graph& graph, NodeId id, const Operator& definition, InputRef wire);

void cutWires(Document& document, const std::vector<InputRef>& wires);

} // namespace ty::ui
