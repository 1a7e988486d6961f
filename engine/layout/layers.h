#pragma once

#include <cstdint>
#include <vector>

/// The two middle steps of a layered layout, on a graph whose links all join neighbouring rows.
namespace ty {

struct Layers {
    struct Vertex {
        int rank = 0;        ///< Its place in its row, from the left.
        bool isNode = false; ///< Otherwise it keeps a lane free for a wire that passes the row.
    };

    struct Link {
        int upper = 0;
        int lower = 0;
        double upperPort = 0.5; ///< Where it meets the vertex, as a fraction of its width.
        double lowerPort = 0.5;
        int straightness = 0;    ///< Those with more are the first to be made vertical.
        bool isConstant = false; ///< It had better cross others than lead far from its reader.
    };

    std::vector<Vertex> vertices;
    std::vector<std::vector<int>> rows;   ///< Their vertices, by rank.
    std::vector<std::vector<Link>> links; ///< By the row that they leave.
};

/// Reorders the rows so that few links cross. It never leaves more crossings than there were.
void orderLayers(Layers& layers);

/// The x of each vertex's middle. It keeps the rows' order.
std::vector<int> alignLayers(const Layers& layers);

} // namespace ty
