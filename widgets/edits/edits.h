#pragma once

#include "widgets/document/document.h"

/// Moving, deleting, notes and single wires. Each is one undo step.
namespace ty::ui {

void moveNodes(Document& document, const Positions& positions, const QString& title = "move");

/// Throws Error for the ports that every Loop must have.
void deleteSelection(Document& document);

/// Selects the new note.
void placeNote(Document& document, Position position, std::optional<FrameSize> frame = std::nullopt);
void changeNote(Document& document, NoteId id, const Note& note);

/// The reason why this wire cannot be made, if any. A shape mismatch is allowed, since the next edit may fix
/// it.
std::optional<std::string> refusalOf(const Document& document, Value from, InputRef to);

/// Replaces any existing input at `to`. `unplugged` is where the wire ended before, if it is being moved.
void connectWire(Document& document, Value from, InputRef to,
                 std::optional<InputRef> unplugged = std::nullopt);
void disconnectWire(Document& document, InputRef inputRef);

} // namespace ty::ui
