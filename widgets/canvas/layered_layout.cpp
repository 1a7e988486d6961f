#include "widgets/canvas/layered_layout.h"

#include "engine/ir/topology.h"
#include "widgets/canvas/geometry.h"

#include <algorithm>
#include <utility>

namespace ty::ui {
namespace {

/// Room for the names of a Switch's ports, and for wires that fan out or in.
constexpr int branchingGap = 20;

struct Cell {
    int row = 0;
    int height = 0; ///< The length of the longest path below it.
    int column = 0;
};

std::map<NodeId, Cell> assignRows(const Graph& graph) {
    const std::vector<NodeId> order = topologicalOrder(graph);
    std::map<NodeId, Cell> cells;
    for (const NodeId id : order) {
        Cell& cell = cells[id];
        for (const Value& value : graph.node(id).wires())
            cell.row = std::max(cell.row, cells[value.node].row + 1);
    }
    std::map<NodeId, int> firstReaderRow;
    for (const NodeId id : order | std::views::reverse) {
        const Node& node = graph.node(id);
        // A constant belongs just above its reader, not at the top with the inputs.
        if (node.wires().empty() && !node.is("Input") && firstReaderRow.contains(id))
            cells[id].row = firstReaderRow[id] - 1;
        for (const Value& value : node.wires()) {
            cells[value.node].height = std::max(cells[value.node].height, cells[id].height + 1);
            int& first = firstReaderRow.try_emplace(value.node, cells[id].row).first->second;
            first = std::min(first, cells[id].row);
        }
    }
    return cells;
}

/// Under the leftmost of what it reads, so that branches come back to the path that they left.
std::optional<int> wantedColumn(const Graph& graph, const Node& node, const std::map<NodeId, Cell>& cells) {
    std::optional<int> column;
    for (const Value& value : node.wires()) {
        const Node& producer = graph.node(value.node);
        const int under = cells.at(value.node).column;
        if (!producer.wires().empty() || producer.is("Input") || node.wires().size() == 1)
            column = std::min(column.value_or(under), under);
    }
    return column;
}

} // namespace

Positions layOut(const Graph& graph) {
    std::map<NodeId, Cell> cells = assignRows(graph);
    std::map<int, std::vector<NodeId>> rows;
    for (const auto& [id, cell] : cells)
        rows[cell.row].push_back(id);

    Positions positions;
    int y = 0;
    std::size_t widthAbove = 1;
    for (auto& [row, ids] : rows) {
        constexpr int anywhere = std::numeric_limits<int>::max();
        for (const NodeId id : ids)
            cells[id].column = wantedColumn(graph, graph.node(id), cells).value_or(anywhere);
        std::ranges::stable_sort(ids, {},
                                 [&](NodeId id) { return std::pair(cells[id].column, -cells[id].height); });
        y += std::exchange(widthAbove, ids.size()) != ids.size() && row > 0 ? branchingGap : 0;
        int nextFree = 0;
        for (const NodeId id : ids) {
            int& column = cells[id].column;
            column = column == anywhere ? nextFree : std::max(column, nextFree);
            nextFree = column + 1;
            positions[id] = {column * columnPitch, y};
        }
        const bool hasSwitch =
            std::ranges::any_of(ids, [&](NodeId id) { return graph.node(id).is("Switch"); });
        y += rowPitch + (hasSwitch ? branchingGap : 0);
    }
    return positions;
}

void placeUnplaced(Model& model) {
    if (model.positions.size() == model.graph.size())
        return;
    int left = 0;
    for (const auto& [id, position] : model.positions)
        left = std::max(left, position.x + columnPitch);
    for (const auto& [id, position] : layOut(model.graph))
        model.positions.emplace(id, Position{position.x + left, position.y});
}

} // namespace ty::ui
