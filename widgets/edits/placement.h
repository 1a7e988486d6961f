#pragma once

#include "engine/layout/grid.h"
#include "engine/model/model.h"

#include <QRect>

/// Where an edit puts nodes, and how it moves others out of their way.
namespace ty::ui {

inline QRect boxOf(Position position) { return {position.x, position.y, nodeWidth, nodeHeight}; }

template <class Ids>
QRect boundsOf(const Model& model, const Ids& ids) {
    QRect bounds;
    for (const NodeId id : ids)
        bounds |= boxOf(model.positions.at(id));
    return bounds;
}

std::vector<NodeId> siblingsOf(const Graph& graph, NodeId id);

/// If any of `neighbours` overlaps `area`, moves down all of them that reach below its top.
void makeRoom(Model& model, const std::vector<NodeId>& neighbours, const QRect& area);

/// Moves down all the nodes and notes of a body that start at `top` or below.
void openGap(Model& model, NodeId scope, int top, int height);

/// Gives each node that an edit put into a wire the row below its source, and moves down what was there.
void placeUnderSources(Model& model);

/// Gives each new node the place of its topmost reader, and moves down what was there.
void placeAboveReaders(Model& model);

/// The first position, from `wanted` rightwards, at which a box of this size covers no node of the body.
Position freePlace(const Model& model, NodeId scope, Position wanted, QSize size = {nodeWidth, nodeHeight});

} // namespace ty::ui
