#pragma once

#include "engine/analysis/analysis.h"

/// The part of the analysis that follows Switch and Merge.
namespace ty {

/// Fills in the guards of a node whose producers have theirs.
void assignGuards(const Node& node, const Analysis& analysis, NodeFacts& facts);

/// Throws Error for a Merge that must get two live inputs, and warns of nodes that can be left dead.
void checkControlFlow(const Graph& graph, const Node& node, Analysis& analysis);

/// The error message for a Merge whose two named inputs are live together.
std::string describeMergeConflict(const std::string& first, const std::string& second);

/// The name of what feeds a port: a node's or a weight's.
std::string sourceName(const Graph& graph, const Node& node, int port);

/// The Switch or Merge upstream of `node` that decides `condition`.
const Node& deciderOf(const Graph& graph, NodeId node, const Condition& condition);

/// The condition under which a Switch's port is live.
Condition switchCondition(const Node& switchNode, int port);

/// Whether a constant predicate makes the guard false in every run.
bool isRuledOut(const Graph& graph, const Analysis& analysis, const Guard& guard);

} // namespace ty
