#pragma once

#include "widgets/document/document.h"

/// Edits that only move the selected nodes. Each is one undo step, and throws Error if too few are selected.
namespace ty::ui {

/// Aligns the nodes with the topmost (in a column) or the leftmost (in a row), and moves overlapping ones
/// apart.
void alignInColumn(Document& document);
void alignInRow(Document& document);

/// Takes a bundle apart. All but its first node go to the right of the others in its row.
void spreadInRow(Document& document, std::vector<NodeId> ids);

/// Puts the nodes where a layout has them, and straightens their wires.
void applyLayout(Document& document, const Positions& positions);

/// Sets the wire's bends. An empty list straightens it.
void bendWire(Document& document, InputRef wire, const std::vector<Position>& points);

/// Puts a frame around the selected nodes, and selects the frame.
void frameSelection(Document& document);

/// The nodes that lie wholly in a note's frame. None for a plain note.
std::vector<NodeId> nodesInFrame(const Document& document, const Note& note);

/// Moves a note. A frame takes the nodes inside it along.
void moveNote(Document& document, NoteId id, Position position);

void nudgeSelection(Document& document, int right, int down);

} // namespace ty::ui
