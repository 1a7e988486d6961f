#pragma once

#include "widgets/document/document.h"

/// Nodes on the system's clipboard, with their weights, so that they pass between windows. These throw Error
/// when there is nothing to work on.
namespace ty::ui {

/// The data is a safetensors file whose u8 tensor "nodes.json" holds the nodes in the versioned document
/// format.
inline constexpr auto nodesMimeType = "application/x-tensoryard-nodes";

void copySelection(const Document& document);

/// Pasting and duplicating are each one undo step, and select the new nodes. Pasted nodes go in the first
/// free place to the right of `near`.
void pasteNodes(Document& document, Position near);

/// The copies keep the originals' input wires from outside the selection.
void duplicateSelection(Document& document);

} // namespace ty::ui
