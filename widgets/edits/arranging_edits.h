#pragma once

#include "widgets/document/document.h"

/// Edits that only move the selected nodes. Each is one undo step, and throws Error if too few are selected.
namespace ty::ui {

/// In line with the topmost, or the leftmost. Those that would then cover each other are moved apart.
void alignInColumn(Document& document);
void alignInRow(Document& document);

/// Puts the nodes where a layout has them, and straightens their wires.
void applyLayout(Document& document, const Positions& positions);

/// No points straighten it.
void bendWire(Document& document, InputRef wire, const std::vector<Position>& points);

/// Puts a frame round them, and selects that.
void frameSelection(Document& document);

/// The nodes that lie wholly in a note's frame. None for a plain note.
std::vector<NodeId> nodesInFrame(const Document& document, const Note& note);

/// Those nodes go with it.
void moveNote(Document& document, NoteId id, Position position);

void nudgeSelection(Document& document, int right, int down);

} // namespace ty::ui
