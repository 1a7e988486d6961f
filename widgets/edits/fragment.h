#pragma once

#include "engine/model/model.h"

/// A fragment is some nodes of a model, as a model of their own: with their bodies, weights, positions and
/// the wires among them.
namespace ty::ui {

/// The nodes must belong to one body. That body's ports are left out.
Model fragmentOf(const Model& model, const std::set<NodeId>& ids);

/// Copies the fragment into `scope`. Names that are taken get the next number, and no weight is shared with
/// existing nodes. A module stays an instance of the model's module of the same name only if both are wired
/// alike. Returns the outermost new nodes.
std::set<NodeId> insertFragment(Model& model, const Model& fragment, NodeId scope, Position topLeft);

} // namespace ty::ui
