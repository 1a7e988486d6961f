#pragma once

#include "engine/analysis/analysis.h"
#include "engine/model/model.h"
#include "widgets/document/size_follower.h"

/// What follows from an edit, beyond what the user did.
namespace ty::ui {

struct SideEffects {
    std::vector<NodeId> reset;              ///< Layers that got fresh weights, since theirs no longer fitted.
    std::vector<NodeId> lostTrainedWeights; ///< Those of them whose weights had been trained or typed.
    std::vector<BakedSize> baked;

    /// Empty when there is nothing to tell.
    std::string describe(const Graph& graph) const;
};

/// Repeats the edit in a module's other instances, resizes parameters and constants, and ties shared weights.
/// `analysis` is of `before`, and becomes that of `edited`. Throws Error for a graph that is malformed.
SideEffects settleGraph(const Graph& before, Graph& edited, Analysis& analysis, SizeFollower& sizes);

/// Forgets what was drawn for nodes that are gone, places new ones, and draws a module's instances alike.
void tidyDrawing(const Model& before, Model& edited);

} // namespace ty::ui
