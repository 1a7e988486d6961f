#pragma once

#include "engine/ir/graph.h"

/// Graphs of about so many nodes. Their names have no scopes, so nothing in them collapses.
namespace ty::bench {

inline constexpr std::size_t largeNodeCount = 10'000;

/// A chain of residual blocks.
Graph deepGraph(std::size_t nodes);

/// Fifty towers that read from their neighbours, so that nodes fill the view at every zoom.
Graph wideGraph(std::size_t nodes);

/// One Merge of a branch for each value that an index can have.
Graph manyBranches(std::size_t nodes);

/// One operator again and again, on a vector.
Graph chainOf(const std::string& op, std::size_t nodes, std::int64_t length);

} // namespace ty::bench
