#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// What can be said of each value's type without a run. The analysis stops where a shape depends on an open
/// size or on data; this goes on, for those who need only an element type and a rank there.
class TypeOutline {
public:
    TypeOutline(const Graph& graph, const Registry& registry);

    const Analysis& analysis() const { return analysis_; }

    /// A type that holds in every run, and in every iteration of a Loop. Null where the analysis has none.
    const TensorType* exact(Value value) const;

    /// That, or else a type whose sizes are all unknown. Its table may have another length.
    std::optional<TensorType> find(Value value) const;

    /// With the sizes that stayed the same, or followed an input's symbol, at two choices of the open sizes.
    std::optional<TensorType> likely(Value value) const;

    /// False after a Merge of different ranks, where find() speaks for only one branch.
    bool hasOneRank(Value value) const { return !mixedRanks_.contains(value.node); }

    /// Whether some choice of the open sizes was seen to give the axis another size.
    bool refutes(Value value, int axis, std::int64_t size) const;

    /// A small value that no input has a part in, or null.
    const Tensor* constant(Value value) const;

private:
    struct Trial {
        Analysis analysis;
        std::map<std::string, std::int64_t> sizes; ///< By symbol.
    };

    const TensorType* firstTypeOf(Value value) const;

    Analysis analysis_;
    Analysis open_; ///< With a guess wherever only a run can tell.
    std::vector<Trial> trials_;
    std::set<NodeId> mixedRanks_;
    std::set<NodeId> followInputs_;
    std::set<NodeId> inChangingLoops_;
};

} // namespace ty
