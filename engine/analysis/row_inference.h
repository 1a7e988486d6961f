#pragma once

#include "engine/analysis/rows.h"

/// The part of the analysis for nodes in a branch that has only some of the rows. Each function needs the
/// node's guards, and throws Error.
namespace ty {

/// Finds the inputs that come from outside the branch and have its rows. See NodeFacts::dividedPorts.
std::map<int, int> chooseDividedPorts(const Graph& graph, const Registry& registry, const Analysis& analysis,
                                      const Node& node);

/// The node's context once those inputs are divided.
NodeContext dividedContextOf(const Graph& graph, const Registry& registry, const Analysis& analysis,
                             const Node& node);

/// The same with a number for each count of rows: all that reach a Switch, or with weights each port's even
/// share.
NodeContext contextAtNominalRows(const Graph& graph, const Registry& registry, const Analysis& analysis,
                                 const Node& node);

/// What a node that only passes a value on gives under this guard. The value's type must be known.
ValueFacts passedInto(const Graph& graph, const Analysis& analysis, Value value, const Guard& guard);

/// Divides what enters a Module or a Loop in a branch, once the node has been analysed without that.
void divideAcrossBoundary(const Graph& graph, const Registry& registry, const Node& node, Analysis& analysis);

/// Turns the type of a Switch's data into those of its ports.
void divideSwitchOutputs(const Graph& graph, const Analysis& analysis, const Node& node,
                         std::vector<ValueFacts>& outputs);

/// Warns if a row's result depends on which other rows took the branch.
void warnOfMixedRows(const Graph& graph, const NodeContext& context, const std::vector<ValueFacts>& outputs,
                     Analysis& analysis);

} // namespace ty
