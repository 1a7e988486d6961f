#include "widgets/canvas/wire_route.h"

#include "widgets/canvas/geometry.h"

#include <algorithm>
#include <set>

namespace ty::ui {
namespace {

constexpr double stubLength = 17;
constexpr double laneClearance = 22;
constexpr double cornerRadius = 9;
constexpr double labelRoom = 90;

bool runsThrough(const QPainterPath& curve, const std::vector<QRectF>& obstacles) {
    const QRectF box = curve.controlPointRect();
    const int samples = std::clamp(qRound(box.height() + box.width()) / 12, 4, 200);
    for (int sample = 1; sample < samples && !obstacles.empty(); ++sample) {
        const double t = static_cast<double>(sample) / samples;
        const double s = 1 - t;
        const QPointF point =
            s * s * s * QPointF(curve.elementAt(0)) + 3 * s * s * t * QPointF(curve.elementAt(1)) +
            3 * s * t * t * QPointF(curve.elementAt(2)) + t * t * t * QPointF(curve.elementAt(3));
        if (std::ranges::any_of(
                obstacles, [&](const QRectF& body) { return body.adjusted(-4, 1, 4, -1).contains(point); }))
            return true;
    }
    return false;
}

/// The x of a vertical line between the two heights that meets no node and lengthens the wire least.
double findLane(QPointF from, QPointF to, const ObstacleFinder& obstaclesIn, int lanesBetween) {
    std::set<std::pair<double, double>> columns;
    for (const QRectF& box : obstaclesIn(QRectF(from, to).normalized().adjusted(-laneReach, 0, laneReach, 0)))
        columns.emplace(box.left(), box.right());
    const double middle = (from.x() + to.x()) / 2;
    const double clearance = laneClearance + lanesBetween * lanePitch;
    std::vector<double> lanes{from.x(), to.x(), middle};
    for (const auto& [left, right] : columns)
        lanes.insert(lanes.end(), {right + clearance, left - clearance});
    // Among equally long routes, a downward wire prefers a lane in line with one of its ends, and an upward
    // wire prefers the middle.
    std::ranges::stable_sort(lanes, {}, [&](double x) {
        return std::abs(x - from.x()) + std::abs(x - to.x()) +
               (to.y() < from.y() ? std::abs(x - middle) / 100 : 0);
    });
    const auto free = std::ranges::find_if(lanes, [&](double x) {
        return std::ranges::none_of(columns, [x](const auto& column) {
            return x > column.first - laneClearance / 2 && x < column.second + laneClearance / 2;
        });
    });
    return free == lanes.end() ? middle : *free;
}

/// A short slant leaves no room at its middle, so its label goes beside it, away from the middle of
/// the node that it enters. That keeps apart the labels of wires that converge there.
WireRoute labelledCurve(const QPainterPath& curve, QPointF from, QPointF to,
                        const ObstacleFinder& obstaclesIn) {
    const QPointF middle = (from + to) / 2;
    if (std::abs(to.x() - from.x()) > labelRoom || to.y() - from.y() > rowPitch)
        return {curve, middle};
    const std::vector<QRectF> entered = obstaclesIn(QRectF(to, QSizeF(1, 2)));
    const double offCentre = entered.empty() ? 0 : to.x() - entered.front().center().x();
    const bool left = offCentre == 0 ? to.x() < from.x() : offCentre < 0;
    return {curve, {left ? std::min(from.x(), to.x()) : std::max(from.x(), to.x()), middle.y()}, left};
}

QPainterPath withRoundCorners(std::vector<QPointF> corners) {
    corners.erase(std::ranges::unique(corners).begin(), corners.end());
    QPainterPath path(corners.front());
    for (std::size_t at = 1; at + 1 < corners.size(); ++at) {
        const auto towards = [&](QPointF neighbour) {
            const QLineF side(corners[at], neighbour);
            return side.pointAt(std::min(cornerRadius / side.length(), 0.5));
        };
        path.lineTo(towards(corners[at - 1]));
        path.quadTo(corners[at], towards(corners[at + 1]));
    }
    path.lineTo(corners.back());
    return path;
}

} // namespace

QPainterPath wireCurve(QPointF from, QPointF to) {
    const double drop = to.y() - from.y();
    const QPointF pull(0,
                       drop > 0 ? std::max(drop * 0.6, std::min(std::abs(to.x() - from.x()) / 4, 24.0)) : 48);
    QPainterPath path(from);
    path.cubicTo(from + pull, to - pull, to);
    return path;
}

WireRoute routeWire(QPointF from, QPointF to, const ObstacleFinder& obstaclesIn, int lanesBetween) {
    const QPainterPath curve = wireCurve(from, to);
    if (to.y() > from.y() &&
        !runsThrough(curve, obstaclesIn(curve.controlPointRect().adjusted(-4, 1, 4, -1))))
        return labelledCurve(curve, from, to, obstaclesIn);
    const QPointF below = from + QPointF(0, stubLength);
    const QPointF above = to - QPointF(0, stubLength);
    const double lane = findLane(below, above, obstaclesIn, lanesBetween);
    WireRoute route{withRoundCorners({from, below, {lane, below.y()}, {lane, above.y()}, above, to}),
                    {lane, (from.y() + to.y()) / 2},
                    lane < std::min(from.x(), to.x())};
    // Where a node stands beside the lane, there is still room in the gap above the wire's end.
    const QRectF beside(route.labelAt - QPointF(route.labelsLeft ? labelRoom : 0, 20), QSizeF(labelRoom, 40));
    if (!obstaclesIn(beside).empty())
        route = {route.path, {std::min(lane, to.x()) + 2, above.y() - 8}};
    return route;
}

WireRoute routeWireThrough(QPointF from, const std::vector<QPointF>& bends, QPointF to,
                           const ObstacleFinder& obstaclesIn) {
    WireRoute route = routeWire(from, bends.empty() ? to : bends.front(), obstaclesIn);
    for (std::size_t at = 0; at < bends.size(); ++at)
        route.path.connectPath(
            routeWire(bends[at], at + 1 < bends.size() ? bends[at + 1] : to, obstaclesIn).path);
    route.bends = bends;
    return route;
}

} // namespace ty::ui
