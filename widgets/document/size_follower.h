#pragma once

#include "engine/passes/resize/baked_sizes.h"

namespace ty::ui {

/// Tracks the constants that had an Input's old size baked in, such as a Reshape's shape. Each finding is
/// checked against the current graph, so undo and redo need not notify this class.
class SizeFollower {
public:
    /// If an Input's shape differs in `after`, rewrites the constants there that it can. Returns the new
    /// findings. `facts` holds the analyses of both graphs.
    std::vector<BakedSize> follow(const Graph& before, Graph& after, const FormerFacts& facts);

    /// The constants rewritten for the current size of `input`, and those that are flagged and not yet fixed.
    std::vector<BakedSize> findingsFor(const Graph& graph, NodeId input) const;

    /// A warning for each constant that is flagged and not yet fixed.
    std::vector<Diagnostic> warnings(const Graph& graph) const;

private:
    struct Finding {
        BakedSize baked;
        NodeId input{};
        Shape oldShape;
        std::shared_ptr<const Graph> asFound;

        bool holdsIn(const Graph& graph) const;
    };

    std::vector<Finding> findings_;
};

} // namespace ty::ui
