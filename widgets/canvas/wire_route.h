#pragma once

#include "engine/layout/grid.h"

#include <QPainterPath>
#include <functional>
#include <vector>

namespace ty::ui {

/// How far to each side a free lane is looked for.
inline constexpr double laneReach = 2 * columnPitch;

struct WireRoute {
    QPainterPath path;
    QPointF labelAt; ///< A point on or by the wire, with room beside it.
    bool labelsLeft = false;
    std::vector<QPointF> bends; ///< Those that the user has placed.
};

/// The nodes that touch an area.
using ObstacleFinder = std::function<std::vector<QRectF>(const QRectF& area)>;

/// Leaves `from` and enters `to` downwards.
QPainterPath wireCurve(QPointF from, QPointF to);

/// The curve where that is clear, and otherwise a way round the nodes through the nearest free lane.
/// That leaves room for `lanesBetween` more beside the nodes.
WireRoute routeWire(QPointF from, QPointF to, const ObstacleFinder& obstaclesIn, int lanesBetween = 0);

/// The same from each point to the next.
WireRoute routeWireThrough(QPointF from, const std::vector<QPointF>& bends, QPointF to,
                           const ObstacleFinder& obstaclesIn);

} // namespace ty::ui
