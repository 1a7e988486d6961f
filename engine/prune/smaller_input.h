#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// The height at which the model works on an Input's pictures. Empty unless they have a fixed size.
std::optional<std::int64_t> workingHeightOf(const Graph& graph, const Analysis& analysis, NodeId input);

/// Resizes the pictures right after the Input, so that callers feed the model as before. Throws Error if an
/// output would change its shape, or a layer needs the old size.
void resizeAfterInput(Graph& graph, const Registry& registry, NodeId input, std::int64_t height);

} // namespace ty
