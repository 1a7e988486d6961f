#pragma once

#include "engine/analysis/analysis.h"

/// The part of the analysis that follows values into and out of Modules and Loops.
namespace ty {

/// Whether the node is a BodyInput, Module or Loop. The facts of such a node come from the other side of the
/// body's boundary, not from a shape rule.
bool crossesBoundary(const Node& node);

/// Fills in the state, guards and outputs of such a node. Throws Error when the node is invalid. A Loop's
/// body is described as it is in the first iteration.
void inferAcrossBoundary(const Graph& graph, const Node& node, Analysis& analysis);

/// How many values a Loop passes from each iteration to the next.
int carriedCount(const Node& loop);

} // namespace ty
