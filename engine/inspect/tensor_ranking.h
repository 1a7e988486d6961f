#pragma once

#include "engine/core/tensor.h"

namespace ty {

/// A contiguous range of scores in a tensor.
struct ScoreRow {
    std::int64_t start = 0;
    std::int64_t count = 0;
    bool operator==(const ScoreRow&) const = default;
};

/// The highest scores of a row, from the top down. Of equal ones the earlier comes first. NaN has no rank.
struct Ranking {
    static constexpr std::int64_t maxRanked = 100;

    ScoreRow row;
    std::vector<std::int64_t> classes; ///< Counted from the row's start.
    Tensor scores;                     ///< Exact, in the tensor's own element type.
    /// Every score in the row is between 0 and 1, and they sum to about 1.
    bool areProbabilities = false;
};

/// Empty for strings, and for a row that reaches outside the tensor.
std::optional<Ranking> rankingOf(const Tensor& tensor, ScoreRow row);

} // namespace ty
