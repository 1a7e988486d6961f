#pragma once

#include "engine/passes/resize/baked_sizes.h"

namespace ty::ui {

/// Remembers the constants that a change of an Input's size concerned. Whether a finding still holds is read
/// off the graph, so undo and redo need not tell it anything.
class SizeFollower {
public:
    /// Rewrites what it can in `after`, if an Input has another shape there. Returns what is new.
    std::vector<BakedSize> follow(const Graph& before, Graph& after);

    /// What was rewritten for the size that `input` has now, and what is flagged and not yet mended.
    std::vector<BakedSize> findingsFor(const Graph& graph, NodeId input) const;

    /// A warning for each that is flagged.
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
