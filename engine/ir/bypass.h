#pragma once

#include "engine/ir/graph.h"

/// A bypassed node passes its first wired input through unchanged. It keeps its attributes and weights, so
/// the bypass can be undone.
namespace ty {

bool isBypassed(const Node& node);

/// Throws Error for a node that cannot be bypassed.
void setBypassed(Graph& graph, NodeId id, bool bypassed);

/// The Identity node that a bypassed node behaves as.
Node asPassThrough(const Node& node);

/// Replaces each bypassed node with its Identity.
void applyBypasses(Graph& graph);

/// The nodes whose results only reach inputs that a bypass ignores, such as a bypassed sum's other branch.
std::set<NodeId> nodesCutOffByBypasses(const Graph& graph);

/// Throws Error if the node has a body, is an input or output, has several outputs, or has no wired input.
void checkBypass(const Node& node);

} // namespace ty
