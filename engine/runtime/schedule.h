#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// When a node's work is done.
struct Scheduled {
    std::size_t section = 0;
    bool isEvaluated = false;    ///< Its results follow from sizes alone, so binding computes them.
    bool hasOpenResults = false; ///< Only running it tells their shapes.
};

/// Puts each top-level node in the first section in which its shapes can be known. The cost is linear.
std::unordered_map<NodeId, Scheduled> schedule(const Graph& graph, const Registry& registry,
                                               const Analysis& analysis);

/// Whether the shapes of the node's results depend on the contents of this input.
bool decidesSizes(const Node& node, const Operator& definition, const NodeFacts& facts, int port);

} // namespace ty
