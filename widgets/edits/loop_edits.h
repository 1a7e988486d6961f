#pragma once

#include "engine/model/model.h"

/// A loop-carried value is a pair of ports in a Loop's body. These functions add and remove whole pairs, so
/// that no other port changes its role. They are called inside Document::edit(), and throw Error.
namespace ty::ui {

/// Adds pairs, each with its input wired straight to its output, or removes the last ones.
void setCarriedCount(Model& model, NodeId loop, std::int64_t count);

/// Removes nodes. Removing one port of a pair removes the other too. Refuses the ports that every Loop has.
void removeKeepingPairs(Graph& graph, std::set<NodeId> ids);

} // namespace ty::ui
