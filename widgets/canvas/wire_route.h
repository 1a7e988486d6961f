#pragma once

#include "engine/layout/grid.h"

#include <QPainterPath>
#include <functional>
#include <vector>

namespace ty::ui {

/// How far to each side to search for a free lane, which is a vertical track that meets no node.
inline constexpr double laneReach = 2 * columnPitch;

struct WireRoute {
    QPainterPath path;
    QPointF labelAt; ///< A point on or by the wire, with room beside it.
    bool labelsLeft = false;
    std::vector<QPointF> bends; ///< The bends that the user has placed.
};

/// Returns the rectangles of the nodes that touch an area.
using ObstacleFinder = std::function<std::vector<QRectF>(const QRectF& area)>;

/// A curve that leaves `from` and enters `to` heading downwards.
QPainterPath wireCurve(QPointF from, QPointF to);

/// Uses wireCurve() if it crosses no node, and otherwise routes around the nodes through the nearest free
/// lane, leaving room for `lanesBetween` other lanes between the wire and the nodes.
WireRoute routeWire(QPointF from, QPointF to, const ObstacleFinder& obstaclesIn, int lanesBetween = 0);

/// Routes like routeWire(), from each point to the next.
WireRoute routeWireThrough(QPointF from, const std::vector<QPointF>& bends, QPointF to,
                           const ObstacleFinder& obstaclesIn);

} // namespace ty::ui
