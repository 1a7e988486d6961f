#pragma once

#include "engine/analysis/type_outline.h"

namespace ty {

/// Reasons about guards, to turn Merges into nested Ifs. What is `known` holds in every run that reaches one
/// branch of those, and that does not end in an error.
class BranchLogic {
public:
    /// The live input of a Merge, or else the predicate to ask next.
    using Choice = std::variant<int, Value>;

    BranchLogic(const Graph& graph, const TypeOutline& outline);

    const std::vector<NodeId>& order() const { return guards_.order; }
    Guard guardOf(const Source& source) const;

    /// When the node has a result.
    const Guard& guardOf(NodeId id) const;

    /// Empty when it depends on a predicate that has not been asked.
    std::optional<bool> holds(const Guard& guard, const Guard& known) const;

    /// For a Merge that is known to be live. What follows from that is added to `known`.
    Choice choose(const Node& merge, Guard& known) const;

private:
    std::optional<bool> holds(const Condition& condition, const Guard& known) const;
    std::vector<int> possibleInputs(const Node& merge, const Guard& known) const;
    Value nextQuestion(const Guard& guard, const Guard& known) const;

    const Graph& graph_;
    const TypeOutline& outline_;
    Analysis guards_;
};

} // namespace ty
