#include "widgets/model/layered_layout.h"

#include "engine/ir/topology.h"
#include "widgets/model/grid.h"
#include "widgets/model/placement.h"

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
    bool isConstant = false;      ///< No entry leads to it.
    std::optional<NodeId> anchor; ///< Of a constant: its first reader, which it stays just above.
};

std::map<NodeId, Cell> assignRows(const Graph& graph, const std::vector<NodeId>& order) {
    std::map<NodeId, Cell> cells;
    for (const NodeId id : order) {
        Cell& cell = cells[id];
        cell.isConstant = !isEntry(graph.node(id));
        for (const Value& value : graph.node(id).wires()) {
            cell.row = std::max(cell.row, cells[value.node].row + 1);
            cell.isConstant = cell.isConstant && cells[value.node].isConstant;
        }
    }
    for (const NodeId id : order | std::views::reverse) {
        Cell& cell = cells[id];
        if (cell.anchor)
            cell.row = cells[*cell.anchor].row - 1;
        for (const Value& value : graph.node(id).wires()) {
            Cell& producer = cells[value.node];
            producer.height = std::max(producer.height, cell.height + 1);
            if (producer.isConstant && (!producer.anchor || cell.row < cells[*producer.anchor].row))
                producer.anchor = id;
        }
    }
    return cells;
}

/// Under the leftmost of what it reads, so that branches come back to the path that they left.
std::optional<int> wantedColumn(const Node& node, const std::map<NodeId, Cell>& cells) {
    std::optional<int> column;
    for (const Value& value : node.wires()) {
        if (const Cell& above = cells.at(value.node); !above.anchor)
            column = std::min(column.value_or(above.column), above.column);
    }
    return column;
}

using Rows = std::map<int, std::vector<NodeId>>;

void assignMainColumns(const Graph& graph, const Rows& rows, std::map<NodeId, Cell>& cells) {
    constexpr int anywhere = std::numeric_limits<int>::max();
    for (std::vector<NodeId> ids : rows | std::views::values) {
        std::erase_if(ids, [&](NodeId id) { return cells[id].anchor.has_value(); });
        for (const NodeId id : ids)
            cells[id].column = wantedColumn(graph.node(id), cells).value_or(anywhere);
        std::ranges::stable_sort(ids, {},
                                 [&](NodeId id) { return std::pair(cells[id].column, -cells[id].height); });
        int nextFree = 0;
        for (const NodeId id : ids) {
            int& column = cells[id].column;
            column = column == anywhere ? nextFree : std::max(column, nextFree);
            nextFree = column + 1;
        }
    }
}

/// Each takes the free column that is nearest to its reader's, on either side. The rows go upwards, since
/// that reader may be a constant too.
void assignConstantColumns(const Rows& rows, std::map<NodeId, Cell>& cells) {
    for (const std::vector<NodeId>& ids : rows | std::views::values | std::views::reverse) {
        std::set<int> taken;
        for (const NodeId id : ids) {
            if (!cells[id].anchor)
                taken.insert(cells[id].column);
        }
        for (const NodeId id : ids) {
            Cell& cell = cells[id];
            if (!cell.anchor)
                continue;
            cell.column = cells[*cell.anchor].column;
            for (int hop = 1; !taken.insert(cell.column).second; ++hop)
                cell.column += hop % 2 == 1 ? hop : -hop;
        }
    }
}

Positions layOutInOrder(const Graph& graph, const std::vector<NodeId>& order) {
    std::map<NodeId, Cell> cells = assignRows(graph, order);
    const bool isEmptyBody = std::ranges::all_of(
        order, [&](NodeId id) { return graph.node(id).is("BodyInput") || graph.node(id).is("BodyOutput"); });
    Rows rows;
    for (const auto& [id, cell] : cells)
        rows[cell.row].push_back(id);
    assignMainColumns(graph, rows, cells);
    assignConstantColumns(rows, cells);
    int leftmost = 0;
    for (const Cell& cell : cells | std::views::values)
        leftmost = std::min(leftmost, cell.column);

    Positions positions;
    int y = 0;
    std::size_t widthAbove = 1;
    for (const auto& [row, ids] : rows) {
        y += std::exchange(widthAbove, ids.size()) != ids.size() && row > 0 ? branchingGap : 0;
        for (const NodeId id : ids)
            positions[id] = {(cells[id].column - leftmost) * columnPitch, y};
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

Positions layOutPart(const Model& model, const std::set<NodeId>& ids) {
    Graph part;
    for (const NodeId id : ids) {
        const Node& original = model.graph.node(id);
        Node node{.id = id,
                  .name = original.name,
                  .op = original.op,
                  .domain = original.domain,
                  .outputs = original.outputs};
        std::ranges::copy_if(original.wires(), std::back_inserter(node.inputs),
                             [&](Value value) { return ids.contains(value.node); });
        if (node.inputs.empty() && !original.wires().empty()) {
            node.op = "Input"; // It would be taken for a constant.
            node.domain = ownDomain;
        }
        part.put(std::move(node));
    }
    const QRect bounds = boundsOf(model, ids);
    Positions positions = layOut(part);
    for (Position& position : positions | std::views::values)
        position = {position.x + bounds.left(), position.y + bounds.top()};
    return positions;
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
