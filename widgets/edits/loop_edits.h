#pragma once

#include "engine/model/model.h"

/// A carried value is a pair of ports in a Loop's body. These keep the pairs whole, so that no other port
/// changes its role. They are parts of edits, and throw Error.
namespace ty::ui {

/// Adds pairs, each handing its value straight on, or removes the last ones.
void setCarriedCount(Model& model, NodeId loop, std::int64_t count);

/// Removes nodes, and with a carried value's port its partner. Refuses the ports that every Loop has.
void removeKeepingPairs(Graph& graph, std::set<NodeId> ids);

} // namespace ty::ui
