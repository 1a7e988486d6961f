#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// Best-effort types for every value, without a run. The analysis stops where a shape depends on an open
/// (symbolic or unknown) size or on data. This class continues with guesses and trial sizes, for callers that
/// need only an element type and a rank.
class TypeOutline {
public:
    TypeOutline(const Graph& graph, const Registry& registry);

    const Analysis& analysis() const { return analysis_; }

    /// A type that holds in every run, and in every iteration of a Loop. Null where the analysis has none.
    const TensorType* exact(Value value) const;

    /// The exact type, or else a type whose sizes are all unknown. A table's length may differ in a real run.
    std::optional<TensorType> find(Value value) const;

    /// Like find(), but fills in each size that was constant, or equal to an input's symbol, in both trials
    /// of the open sizes.
    std::optional<TensorType> likely(Value value) const;

    /// False downstream of a Merge of different ranks, where find() describes only one branch.
    bool hasOneRank(Value value) const { return !mixedRanks_.contains(value.node); }

    /// Whether a trial of the open sizes gave the axis a size other than `size`.
    bool refutes(Value value, int axis, std::int64_t size) const;

    /// The value, if it is a small constant that depends on no model input. Otherwise null.
    const Tensor* constant(Value value) const;

private:
    struct Trial {
        Analysis analysis;
        std::map<std::string, std::int64_t> sizes; ///< By symbol.
    };

    const TensorType* firstTypeOf(Value value) const;

    Analysis analysis_;
    Analysis open_; ///< The analysis with a guessed type wherever only a run can tell.
    std::vector<Trial> trials_;
    std::set<NodeId> mixedRanks_;
    std::set<NodeId> followInputs_;
    std::set<NodeId> inChangingLoops_;
};

} // namespace ty
