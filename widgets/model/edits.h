#pragma once

#include "widgets/model/document.h"

/// What a user can do to a document. Each is one undo step. Those that take text throw Error for bad text.
namespace ty::ui {

void moveNodes(Document& document, const Positions& positions, const QString& title = "move");

/// Throws Error for the ports that every Loop must have.
void deleteSelection(Document& document);

/// Selects the new note.
void placeNote(Document& document, Position position, std::optional<FrameSize> frame = std::nullopt);
void changeNote(Document& document, NoteId id, const Note& note);

/// Why this wire cannot be made, if it cannot. A mismatch of shapes is no reason: it may be mended next.
std::optional<std::string> refusalOf(const Document& document, Value from, Inlet to);

/// Replaces what `to` read. `unplugged` is where the wire ended before, if it is being moved.
void connectWire(Document& document, Value from, Inlet to, std::optional<Inlet> unplugged = std::nullopt);
void disconnectWire(Document& document, Inlet inlet);

/// `name` is without its parent's.
void renameNode(Document& document, NodeId id, const std::string& name);

/// What the inspector shows: the node's own value, what its weights say, or the fallback.
std::optional<Attribute> effectiveAttribute(const Document& document, NodeId id, const AttributeSpec& spec);

/// No value goes back to the fallback. Setting one that sizes parameters makes an imported node size its own.
/// Each node's operator must have an attribute of this name and kind.
void changeAttribute(Document& document, const std::vector<NodeId>& ids, const AttributeSpec& spec,
                     const std::optional<Attribute>& value);
void typeAttribute(Document& document, const std::vector<NodeId>& ids, const AttributeSpec& spec,
                   std::string_view text);

/// The constant on a port as text, and back. Blank text unbinds the port.
std::string literalAt(const Document& document, Inlet inlet);
void typeLiteral(Document& document, Inlet inlet, std::string_view text);

/// The same for a weight. All that read it see the change, and it keeps its type and role.
std::string weightText(const Document& document, const std::string& name);
void typeWeight(Document& document, const std::string& name, std::string_view text);

/// Freezes the parameters of the selected nodes and modules, or unfreezes them if any is frozen whole.
void toggleFrozen(Document& document);

} // namespace ty::ui
