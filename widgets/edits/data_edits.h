#pragma once

#include "widgets/document/document.h"

/// Edits of what a model runs on. Each is one undo step, and throws Error.
namespace ty::ui {

/// An empty path leaves the document without a data set.
void setDataSet(Document& document, const DataReference& data);

/// Makes a sentence, or a pair, the samples of every Input that follows from text. No texts clear them.
void typeText(Document& document, const Texts& texts);

/// What was typed last.
Texts typedText(const Graph& graph);

/// The first Output that presents its values.
std::optional<NodeId> presentingOutputOf(const Graph& graph);

/// Selects that Output, or else `fallback`.
void selectAnswer(Document& document, NodeId fallback);

} // namespace ty::ui
