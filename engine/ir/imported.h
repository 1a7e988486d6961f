#pragma once

#include "engine/ir/graph.h"

#include <algorithm>

namespace ty {

/// The attribute that says why the importer could not expand a form of an operator that it knows.
inline constexpr std::string_view refusalAttribute = "refused:";

/// Only an imported file gives values names of their own.
inline bool isImported(const Node& node) { return !std::ranges::all_of(node.outputs, &std::string::empty); }

inline bool hasImportedNodes(const Graph& graph) { return std::ranges::any_of(graph.nodes(), isImported); }

} // namespace ty
