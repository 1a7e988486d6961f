#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// The sum of a value, and of what a branch with at least one layer computes from it.
struct ResidualBlock {
    NodeId sum{};
    int skipPort = 0;
    std::set<NodeId> branch;
};

/// Producers come first, and bypassed blocks are left out. The graph may have errors.
std::vector<ResidualBlock> residualBlocksOf(const Graph& graph, const Registry& registry);

/// Bypasses the sum, so that it passes the value on and nothing needs the branch.
void bypassBlock(Graph& graph, const ResidualBlock& block);

} // namespace ty
