#include "engine/layout/grid.h"
#include "engine/layout/layers.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

namespace ty {
namespace {

constexpr int relaxations = 3;

/// Vertices that lie straight under each other, and move as one.
struct Column {
    struct Neighbour {
        int column = 0;
        int gap = 0;
    };

    std::vector<Neighbour> toLeft;
    std::vector<Neighbour> toRight;
    std::vector<int> linked;
    int x = 0;
};

/// Returns each vertex's column, identified by the index of the column's top vertex. No two columns cross.
std::vector<int> joinColumns(const Layers& layers) {
    std::vector<int> columnOf(layers.vertices.size());
    std::iota(columnOf.begin(), columnOf.end(), 0);
    for (std::vector<Layers::Link> links : layers.links) {
        std::ranges::stable_sort(links, std::greater(), &Layers::Link::straightness);
        std::map<int, int> joined; // From upper rank to lower.
        for (const Layers::Link& link : links) {
            const int upper = layers.vertices[link.upper].rank;
            const int lower = layers.vertices[link.lower].rank;
            const auto right = joined.lower_bound(upper);
            if ((right != joined.end() && (right->first == upper || right->second <= lower)) ||
                (right != joined.begin() && std::prev(right)->second >= lower))
                continue;
            joined.emplace(upper, lower);
            columnOf[link.lower] = columnOf[link.upper];
        }
    }
    return columnOf;
}

int gapBetween(const Layers::Vertex& left, const Layers::Vertex& right) {
    if (left.isNode && right.isNode)
        return columnPitch;
    return left.isNode || right.isNode ? columnPitch / 2 : lanePitch;
}

/// Packs the columns to the left, and returns their indices so that each comes after its left neighbours.
std::vector<int> packColumns(std::vector<Column>& columns) {
    std::vector<int> order;
    std::vector<std::size_t> waiting(columns.size());
    for (int index = 0; index < std::ssize(columns); ++index) {
        waiting[index] = columns[index].toLeft.size();
        if (waiting[index] == 0)
            order.push_back(index);
    }
    for (std::size_t done = 0; done < order.size(); ++done) {
        const Column& column = columns[order[done]];
        for (const auto& [right, gap] : column.toRight) {
            columns[right].x = std::max(columns[right].x, column.x + gap);
            if (--waiting[right] == 0)
                order.push_back(right);
        }
    }
    return order;
}

/// Moves a column towards the median x of the columns linked to it, as far as its neighbours allow.
void relaxColumn(std::vector<Column>& columns, int index) {
    Column& column = columns[index];
    if (column.linked.empty())
        return;
    const auto xOf = [&](int other) { return columns[other].x; };
    std::ranges::sort(column.linked, {}, xOf);
    const std::size_t count = column.linked.size();
    column.x = std::clamp(column.x, xOf(column.linked[(count - 1) / 2]), xOf(column.linked[count / 2]));
    for (const auto& [left, gap] : column.toLeft)
        column.x = std::max(column.x, xOf(left) + gap);
    for (const auto& [right, gap] : column.toRight)
        column.x = std::min(column.x, xOf(right) - gap);
}

} // namespace

std::vector<int> alignLayers(const Layers& layers) {
    const std::vector<int> columnOf = joinColumns(layers);
    std::vector<Column> columns(layers.vertices.size());
    for (const std::vector<int>& row : layers.rows) {
        for (std::size_t rank = 1; rank < row.size(); ++rank) {
            const int gap = gapBetween(layers.vertices[row[rank - 1]], layers.vertices[row[rank]]);
            columns[columnOf[row[rank - 1]]].toRight.push_back({columnOf[row[rank]], gap});
            columns[columnOf[row[rank]]].toLeft.push_back({columnOf[row[rank - 1]], gap});
        }
    }
    for (const Layers::Link& link : layers.links | std::views::join) {
        if (columnOf[link.upper] != columnOf[link.lower]) {
            columns[columnOf[link.upper]].linked.push_back(columnOf[link.lower]);
            columns[columnOf[link.lower]].linked.push_back(columnOf[link.upper]);
        }
    }
    const std::vector<int> order = packColumns(columns);
    for (int round = 0; round < relaxations; ++round) {
        for (const int index : order | std::views::reverse)
            relaxColumn(columns, index);
        for (const int index : order)
            relaxColumn(columns, index);
    }
    std::vector<int> xs;
    std::ranges::transform(columnOf, std::back_inserter(xs), [&](int column) { return columns[column].x; });
    return xs;
}

} // namespace ty
