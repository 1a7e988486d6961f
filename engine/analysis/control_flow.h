#pragma once

#include "engine/analysis/analysis.h"

/// The part of the analysis that follows Switch and Merge.
namespace ty {

/// Fills in the guards of a node whose producers have theirs. A condition divides rows only if `analysis` has
/// the type of its predicate.
void assignGuards(const Graph& graph, const Node& node, const Analysis& analysis, NodeFacts& facts);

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

/// What a condition of a Switch tests.
Source predicateOf(const Graph& graph, const Condition& condition);

/// The type of a wired or bound value. Null when it is not known.
const TensorType* typeOfSource(const Graph& graph, const Analysis& analysis, const Source& source);

/// When a wired or bound value is live.
Guard guardOfSource(const Analysis& analysis, const Source& source);

/// How many leading axes of a predicate of this shape count rows.
int rowAxesOf(const Shape& predicate, Condition::Kind kind);

/// Whether a constant predicate makes the guard false in every run.
bool isRuledOut(const Graph& graph, const Analysis& analysis, const Guard& guard);

} // namespace ty
