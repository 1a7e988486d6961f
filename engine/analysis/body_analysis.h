#pragma once

#include "engine/analysis/analysis.h"

/// The part of the analysis that follows values into and out of Modules and Loops.
namespace ty {

/// A BodyInput, Module or Loop: its facts come from the other side of the boundary, not from a shape rule.
bool crossesBoundary(const Node& node);

/// Fills in the state, guards and outputs of such a node. Throws Error when it is wrong.
/// A Loop's body is described as it is in the first turn.
void inferAcrossBoundary(const Graph& graph, const Node& node, Analysis& analysis);

/// How many values a Loop passes from each iteration to the next.
int carriedCount(const Node& loop);

} // namespace ty
