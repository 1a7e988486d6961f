#pragma once

#include "engine/ir/graph.h"

namespace ty::test {

/// Two networks with the same weights that compute the same. Their input "x" is N×3×4: samples, tokens and
/// features. Their outputs are a value of that shape and then the sum of its squares.
struct RoutedTwins {
    Graph routed; ///< Nested Switches on samples and on tokens, by bools, by indices and by weights.
    Graph dense;  ///< Every branch runs on every row, and masks choose among the results.
};

RoutedTwins randomRouting(std::uint64_t seed);

/// Seeded values for "x".
Tensor randomTokens(std::int64_t samples, std::uint64_t seed);

} // namespace ty::test
