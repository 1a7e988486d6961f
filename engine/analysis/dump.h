#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// One line a node, producers first, and the same for equal graphs:
///
///     conv1 = Conv(image, @conv1.weight) {strides: 2, 2} -> f32 N×32×14×14 if confident
std::string dump(const Graph& graph, const Analysis& analysis);

/// The node's name, followed by ":port" if the node has several outputs.
std::string describe(const Graph& graph, Value value);

/// "confident and not blurry"
std::string describe(const Graph& graph, const Guard& guard);

} // namespace ty
