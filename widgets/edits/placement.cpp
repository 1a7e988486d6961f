#include "widgets/edits/placement.h"

#include "engine/ir/topology.h"

#include <algorithm>

namespace ty::ui {

void makeRoom(Model& model, const std::vector<NodeId>& neighbours, const QRect& area) {
    int shift = 0;
    for (const NodeId id : neighbours) {
        if (const QRect box = boxOf(model.positions.at(id));
            box.intersects(area.adjusted(0, 0, 0, rowPitch - nodeHeight)))
            shift = std::max(shift, area.top() + area.height() + rowPitch - nodeHeight - box.top());
    }
    for (const NodeId id : neighbours) {
        if (Position& position = model.positions.at(id); position.y + nodeHeight > area.top())
            position.y += shift;
    }
}

std::vector<NodeId> siblingsOf(const Graph& graph, NodeId id) {
    std::vector<NodeId> siblings = graph.childrenOf(graph.node(id).parent);
    std::erase(siblings, id);
    return siblings;
}

void openGap(Model& model, NodeId scope, int top, int height) {
    if (height <= 0)
        return;
    for (auto& [id, position] : model.positions) {
        if (position.y >= top && model.graph.contains(id) && model.graph.node(id).parent == scope)
            position.y += height;
    }
    for (Note& note : model.notes | std::views::values) {
        if (note.parent == scope && note.position.y >= top)
            note.position.y += height;
        else if (note.parent == scope && note.frame && note.position.y + note.frame->height > top)
            note.frame->height += height;
    }
}

void placeUnderSources(Model& model) {
    for (const NodeId id : topologicalOrder(model.graph)) {
        const Node& node = model.graph.node(id);
        if (model.positions.contains(id) || !node.wire(0) || !model.positions.contains(node.wire(0)->node))
            continue;
        const Position source = model.positions.at(node.wire(0)->node);
        openGap(model, node.parent, source.y + nodeHeight, rowPitch);
        model.positions[id] = {source.x, source.y + rowPitch};
    }
}

void placeAboveReaders(Model& model) {
    const Readers readers(model.graph);
    const std::vector<NodeId> order = topologicalOrder(model.graph);
    for (const NodeId id : order | std::views::reverse) {
        if (model.positions.contains(id))
            continue;
        std::vector<Position> below;
        for (const InputRef& reader : readers.of({id, 0})) {
            if (model.positions.contains(reader.node))
                below.push_back(model.positions.at(reader.node));
        }
        if (below.empty())
            continue;
        const Position place = std::ranges::min(below, {}, &Position::y);
        openGap(model, model.graph.node(id).parent, place.y, rowPitch);
        model.positions[id] = place;
    }
}

Position freePlace(const Model& model, NodeId scope, Position wanted, QSize size) {
    constexpr int margin = 8;
    const auto isCovered = [&](const auto& entry) {
        return model.graph.contains(entry.first) && model.graph.node(entry.first).parent == scope &&
               boxOf(entry.second)
                   .adjusted(-margin, -margin, margin, margin)
                   .intersects({QPoint(wanted.x, wanted.y), size});
    };
    while (std::ranges::any_of(model.positions, isCovered))
        wanted.x += columnPitch;
    return wanted;
}

} // namespace ty::ui
