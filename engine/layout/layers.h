#pragma once

#include <cstdint>
#include <vector>

/// The graph for the crossing reduction and x assignment of a layered (Sugiyama) layout. Every link joins
/// adjacent rows.
namespace ty {

struct Layers {
    struct Vertex {
        int rank = 0;        ///< The vertex's index in its row, from the left.
        bool isNode = false; ///< False for a dummy vertex, which reserves a lane for a passing wire.
    };

    struct Link {
        int upper = 0;
        int lower = 0;
        double upperPort = 0.5; ///< Where the link meets the vertex, as a fraction of the vertex's width.
        double lowerPort = 0.5;
        int straightness = 0; ///< Links with higher values are made vertical first.
        /// The source is a constant, which stays near its reader even if links then cross.
        bool isConstant = false;
    };

    std::vector<Vertex> vertices;
    std::vector<std::vector<int>> rows;   ///< Each row's vertices, by rank.
    std::vector<std::vector<Link>> links; ///< Indexed by the row of their upper vertex.
};

/// Reorders the rows so that few links cross. It never leaves more crossings than there were.
void orderLayers(Layers& layers);

/// Returns the x of each vertex's centre, keeping the order within each row.
std::vector<int> alignLayers(const Layers& layers);

} // namespace ty
