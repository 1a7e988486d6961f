#pragma once

#include "widgets/document/document.h"

/// Nodes on the system's clipboard, with their weights, so that they pass between windows. These throw Error
/// when there is nothing to work on.
namespace ty::ui {

/// A safetensors file whose u8 tensor "nodes.json" is a model as a document has it, with its version.
inline constexpr auto nodesMimeType = "application/x-tensoryard-nodes";

void copySelection(const Document& document);

/// Each of these is one undo step, and selects what it adds. That goes in the first free place from `near`.
void pasteNodes(Document& document, Position near);

/// The copies read what the originals read from outside the selection.
void duplicateSelection(Document& document);

} // namespace ty::ui
