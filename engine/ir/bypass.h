#pragma once

#include "engine/ir/graph.h"

/// A bypassed node hands on its first wire, and keeps its settings and weights for when it is wanted again.
namespace ty {

bool isBypassed(const Node& node);

/// Throws Error for a node that cannot be bypassed.
void setBypassed(Graph& graph, NodeId id, bool bypassed);

/// The Identity that it acts as.
Node asPassage(const Node& node);

/// Turns each bypassed node into that.
void applyBypasses(Graph& graph);

/// Throws Error if the node has a body, several outputs, or no wire to hand on.
void checkBypass(const Node& node);

} // namespace ty
