#include "widgets/edits/arranging_edits.h"

#include "widgets/edits/edits.h"
#include "widgets/edits/placement.h"

#include <algorithm>

namespace ty::ui {
namespace {

void alignAlong(Document& document, int Position::* along, int Position::* across, int size, int pitch) {
    std::vector<NodeId> ids(document.selection().nodes.begin(), document.selection().nodes.end());
    if (ids.size() < 2)
        fail("Select two nodes or more first.");
    std::ranges::stable_sort(ids, {}, [&](NodeId id) { return document.positionOf(id).*along; });
    Positions positions;
    Position previous = document.positionOf(ids.front());
    for (const NodeId id : ids | std::views::drop(1)) {
        Position position = document.positionOf(id);
        position.*across = previous.*across;
        if (position.*along <= previous.*along + size)
            position.*along = previous.*along + pitch;
        positions[id] = previous = position;
    }
    moveNodes(document, positions, "align");
}

} // namespace

void alignInColumn(Document& document) {
    alignAlong(document, &Position::y, &Position::x, nodeHeight, rowPitch);
}

void alignInRow(Document& document) {
    alignAlong(document, &Position::x, &Position::y, nodeWidth, columnPitch);
}

void spreadInRow(Document& document, std::vector<NodeId> ids) {
    Position next = document.positionOf(ids.front());
    for (const NodeId id : document.graph().childrenOf(document.scope())) {
        if (const Position other = document.positionOf(id); std::abs(other.y - next.y) < rowPitch)
            next.x = std::max(next.x, other.x);
    }
    document.edit("spread", [&](Model& model) {
        for (const NodeId id : ids | std::views::drop(1))
            model.positions[id] = next = {next.x + columnPitch, next.y};
    });
}

void applyLayout(Document& document, const Positions& positions) {
    document.edit("arrange", [&](Model& model) {
        for (const auto& [id, position] : positions)
            model.positions[id] = position;
        std::erase_if(model.bends, [&](const auto& entry) { return positions.contains(entry.first.node); });
    });
}

void bendWire(Document& document, InputRef wire, const std::vector<Position>& points) {
    document.edit("reroute", [&](Model& model) { model.bends[wire] = points; });
}

void frameSelection(Document& document) {
    constexpr int margin = 24;
    constexpr int titleRoom = 16;
    if (document.selection().nodes.empty())
        fail("Select the nodes to frame first.");
    const QRect box = boundsOf(document.model(), document.selection().nodes)
                          .adjusted(-margin, -margin - titleRoom, margin, margin);
    placeNote(document, {box.left(), box.top()}, FrameSize{box.width(), box.height()});
}

std::vector<NodeId> nodesInFrame(const Document& document, const Note& note) {
    if (!note.frame)
        return {};
    const QRect box(note.position.x, note.position.y, note.frame->width, note.frame->height);
    std::vector<NodeId> ids = document.graph().childrenOf(note.parent);
    std::erase_if(ids, [&](NodeId id) { return !box.contains(boxOf(document.positionOf(id))); });
    return ids;
}

void moveNote(Document& document, NoteId id, Position position) {
    const Note note = document.model().notes.at(id);
    document.edit("move", [&](Model& model) {
        for (const NodeId held : nodesInFrame(document, note)) {
            model.positions.at(held).x += position.x - note.position.x;
            model.positions.at(held).y += position.y - note.position.y;
        }
        model.notes.at(id).position = position;
    });
}

void nudgeSelection(Document& document, int right, int down) {
    Positions positions;
    for (const NodeId id : document.selection().nodes)
        positions[id] = {document.positionOf(id).x + right, document.positionOf(id).y + down};
    moveNodes(document, positions);
}

} // namespace ty::ui
