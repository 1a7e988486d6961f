#pragma once

#include "engine/analysis/analysis.h"
#include "engine/ir/changes.h"

#include <deque>

namespace ty {

/// May rewrite a node just before it is analysed. Returns whether it changed later nodes too.
using Preparation = std::function<bool(NodeId)>;

/// An analysis as it was before some updates. It holds only the facts that they replaced, so it costs no
/// copy.
class FormerFacts {
public:
    /// `current` must outlive this object, and each update of it must be given this object.
    explicit FormerFacts(const Analysis& current) : current_(current) {}
    FormerFacts(const FormerFacts&) = delete;
    FormerFacts& operator=(const FormerFacts&) = delete;

    const Analysis& current() const { return current_; }

    /// These are as in Analysis. The node must have been in the earlier graph.
    const NodeFacts& of(NodeId id) const;
    const ValueFacts* factsOf(Value value) const;

    /// Only the first facts that a node loses are kept.
    void keep(NodeId id, NodeFacts replaced);

private:
    const Analysis& current_;
    std::deque<NodeFacts> replaced_;
    std::vector<const NodeFacts*> byIndex_; ///< Null for a node that still has its former facts.
};

/// Updates `analysis` to what analyze() would give after `changes`, visiting only the nodes that the changes
/// can affect. Returns the nodes that it analysed again.
std::vector<NodeId> reanalyze(const Graph& graph, const Registry& registry, const GraphChanges& changes,
                              Analysis& analysis, const Preparation& prepare = {},
                              FormerFacts* former = nullptr);

} // namespace ty
