#pragma once

#include "engine/analysis/type_outline.h"

namespace ty {

/// Evaluates guards, so that Merges can be written as nested Ifs. Each `known` parameter lists the conditions
/// that hold in every successful run that reaches the current If branch.
class BranchLogic {
public:
    /// The port of a Merge's live input, or, if that is undecided, the predicate to branch on next.
    using Choice = std::variant<int, Value>;

    BranchLogic(const Graph& graph, const TypeOutline& outline);

    const std::vector<NodeId>& order() const { return guards_.order; }
    Guard guardOf(const Source& source) const;

    /// The conditions under which the node has a result.
    const Guard& guardOf(NodeId id) const;

    /// Whether `guard` holds, given `known`. Empty if that depends on a predicate that is still undecided.
    std::optional<bool> holds(const Guard& guard, const Guard& known) const;

    /// The Merge must be known to be live. Conditions that follow from its being live are added to `known`.
    Choice choose(const Node& merge, Guard& known) const;

private:
    std::optional<bool> holds(const Condition& condition, const Guard& known) const;
    std::vector<int> possibleInputs(const Node& merge, const Guard& known) const;
    Value nextPredicate(const Guard& guard, const Guard& known) const;

    const Graph& graph_;
    const TypeOutline& outline_;
    Analysis guards_;
};

} // namespace ty
