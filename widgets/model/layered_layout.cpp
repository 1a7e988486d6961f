#include "widgets/model/layered_layout.h"

#include "engine/ir/topology.h"
#include "widgets/model/grid.h"

#include <algorithm>
#include <utility>

namespace ty::ui {
namespace {

/// Room for the names of a Switch's ports, and for wires that fan out or in.
constexpr int branchingGap = 20;

/// An empty body leaves this many rows for the nodes to come.
constexpr int rowsOfEmptyBody = 3;

bool isEntry(const Node& node) { return node.is("Input") || node.is("BodyInput"); }

struct Cell {
    int row = 0;
    int height = 0; ///< The length of the longest path below it.
    int column = 0;
};

std::map<NodeId, Cell> assignRows(const Graph& graph, const std::vector<NodeId>& order) {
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
        if (node.wires().empty() && !isEntry(node) && firstReaderRow.contains(id))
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
        if (!producer.wires().empty() || isEntry(producer) || node.wires().size() == 1)
            column = std::min(column.value_or(under), under);
    }
    return column;
}

Positions layOutInOrder(const Graph& graph, const std::vector<NodeId>& order) {
    std::map<NodeId, Cell> cells = assignRows(graph, order);
    const bool isEmptyBody = std::ranges::all_of(
        order, [&](NodeId id) { return graph.node(id).is("BodyInput") || graph.node(id).is("BodyOutput"); });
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
        y += rowPitch * (isEmptyBody ? 1 + rowsOfEmptyBody : 1) + (hasSwitch ? branchingGap : 0);
    }
    return positions;
}

std::map<NodeId, std::vector<NodeId>> ordersByScope(const Graph& graph) {
    std::map<NodeId, std::vector<NodeId>> orders;
    for (const NodeId id : topologicalOrder(graph))
        orders[graph.node(id).parent].push_back(id);
    return orders;
}

} // namespace

Positions layOut(const Graph& graph, NodeId scope) {
    return layOutInOrder(graph, ordersByScope(graph)[scope]);
}

void placeUnplaced(Model& model) {
    if (model.positions.size() == model.graph.size())
        return;
    for (const auto& [scope, order] : ordersByScope(model.graph)) {
        int left = 0;
        for (const NodeId id : order) {
            if (const auto placed = model.positions.find(id); placed != model.positions.end())
                left = std::max(left, placed->second.x + columnPitch);
        }
        for (const auto& [id, position] : layOutInOrder(model.graph, order))
            model.positions.emplace(id, Position{position.x + left, position.y});
    }
}

} // namespace ty::ui
