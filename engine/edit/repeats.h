#pragma once

#include "engine/ir/operator.h"

/// Editing Repeat blocks. Each output of a repetition feeds the next one's input of the same position, and
/// any further inputs are the same for all.
namespace ty {

inline constexpr std::int64_t maxRepeatCount = 256;

/// In the order in which they run. A Repeat of count 0 still has one, which is spare.
std::vector<NodeId> repetitionsOf(const Graph& graph, NodeId repeat);
bool isRepetition(const Graph& graph, NodeId id);

/// The innermost repetition that the node is inside.
std::optional<NodeId> repetitionAround(const Graph& graph, NodeId id);

/// Puts a Repeat of count 1 in a Module's place, with that Module as its repetition. Returns the Repeat.
NodeId repeatModule(Graph& graph, const Registry& registry, NodeId module);

/// Gives each Repeat as many repetitions as its count says, and chains them. New ones are copies of the
/// first, as addInstance() makes them. Throws Error for a count out of range, or a body that has other nodes.
void stackRepeats(Graph& graph, const Registry& registry);

/// The node itself, and those at its path in the other repetitions of each Repeat around it. A Repeat's count
/// decides its wiring, so it is also the same in all instances of it, or of a module around it.
std::set<NodeId> repeatedTwinsOf(const Graph& graph, const Node& node);

/// Where an edit changed a node's attributes, expressions or constants in one repetition, does the same in
/// the others. propagateToInstances() does so for nodes and wires.
void propagateToRepetitions(const Graph& before, Graph& after, const Registry& registry);

} // namespace ty
