#pragma once

#include "engine/core/tensor.h"

namespace ty {

/// Scores that lie side by side in a tensor.
struct ScoreRow {
    std::int64_t start = 0;
    std::int64_t count = 0;
    bool operator==(const ScoreRow&) const = default;
};

/// The highest scores of a row, from the top down. Of equal ones the earlier comes first. NaN has no rank.
struct Ranking {
    static constexpr std::int64_t maxPlaces = 100;

    ScoreRow row;
    std::vector<std::int64_t> classes; ///< Counted from the row's start.
    Tensor scores;                     ///< Exact, in the tensor's own element type.
    bool areProbabilities = false;     ///< The whole row is from 0 to 1, and comes to 1.
};

/// Empty for strings, and for a row that reaches outside the tensor.
std::optional<Ranking> rankingOf(const Tensor& tensor, ScoreRow row);

} // namespace ty
