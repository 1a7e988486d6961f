#pragma once

#include "engine/runtime/plan.h"

namespace ty {

/// Gives each step of a program one row, however many sizes it is bound to.
class StepTable {
public:
    /// A row describes the sizes at which its step was first bound. Indices stay valid as the list grows.
    const std::vector<StepInfo>& rows() const { return rows_; }

    /// `ordinal` tells apart the steps of one kind that the same nodes have, such as their reorders.
    bool has(const Program& program, const Plan::Step& step, int ordinal) const;

    /// Finds or adds the step's row. The buffers that it reads must name their writers already.
    std::int64_t rowOf(const Program& program, const Plan& plan, const Plan::Step& step, int ordinal);

    /// Describes a step at its plan's sizes.
    StepInfo describe(const Program& program, const Plan& plan, const Plan::Step& step) const;

private:
    /// The Loop, the chain's first node and its length, a helper's kind, and the ordinal.
    using Key = std::tuple<NodeId, NodeId, std::size_t, std::string, int>;
    static Key keyOf(const Program& program, const Plan::Step& step, int ordinal);

    std::vector<StepInfo> rows_;
    std::map<Key, std::int64_t> indices_;
};

} // namespace ty
