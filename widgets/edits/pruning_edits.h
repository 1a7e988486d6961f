#pragma once

#include "widgets/document/document.h"

/// Edits that make a model smaller and keep what it has learnt. Each is one undo step, and throws Error.
namespace ty::ui {

/// Sets an attribute of several nodes. Where `number` lowers the width of a trained layer, that is pruned.
/// `setPlainly` gets the other nodes.
void setKeepingWeights(Document& document, const QString& title, const std::vector<NodeId>& ids,
                       const std::string& attribute, std::optional<std::int64_t> number,
                       const std::function<void(Model&, const std::vector<NodeId>&)>& setPlainly);

/// The attribute that counts a layer's output channels, or null.
const AttributeSpec* widthAttributeOf(const Document& document, NodeId id);

/// Its value, or zero.
std::int64_t widthOf(const Document& document, NodeId id);

/// Takes over `result`, which is the document's graph with the cuts made.
void adoptCuts(Document& document, const std::vector<Cut>& cuts, const Graph& result);

/// Those of Block and Layer with which bypassAroundSelection() would succeed.
std::set<CutKind> bypassesAroundSelection(const Document& document);

/// Bypasses the residual block, or the transformer's layer, that has the selected node.
void bypassAroundSelection(Document& document, CutKind kind);

} // namespace ty::ui
