#pragma once

#include "engine/model/model.h"

namespace ty {

/// Puts every node of one body in a row below all that it reads. The longest path runs straight down,
/// branches lie on the side where they cross least, and lanes stay free for wires that skip rows. What is
/// computed from constants alone sits just above its reader.
Positions layOut(const Graph& graph, NodeId scope = topLevel);

/// The same for some nodes of one body, by the wires among them, from the corner where they now start.
Positions layOutPart(const Model& model, const std::set<NodeId>& ids);

/// Gives a place to the nodes that have none, beside those that do.
void placeUnplaced(Model& model);

} // namespace ty
