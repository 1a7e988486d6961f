#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// A node's top left corner on the canvas.
struct Position {
    int x = 0;
    int y = 0;
    bool operator==(const Position&) const = default;
};

using Positions = std::map<NodeId, Position>;

/// What a file holds: the graph, and beside it how it is drawn. An import has no positions.
struct Model {
    Graph graph;
    Positions positions;
    bool operator==(const Model&) const = default;
};

} // namespace ty
