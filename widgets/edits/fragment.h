#pragma once

#include "engine/model/model.h"

/// Some nodes of a model, as a model of their own: with their bodies, weights, places and the wires among
/// them.
namespace ty::ui {

/// The nodes are of one body. Ports of that body are left out.
Model fragmentOf(const Model& model, const std::set<NodeId>& ids);

/// Names that are taken get the next number, and each weight becomes one of its own. A module stays an
/// instance of the model's module of that name only if they are wired alike. Returns the outermost nodes.
std::set<NodeId> insertFragment(Model& model, const Model& fragment, NodeId scope, Position topLeft);

} // namespace ty::ui
