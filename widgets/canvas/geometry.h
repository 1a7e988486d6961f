#pragma once

#include "engine/ir/operator.h"
#include "engine/layout/grid.h"
#include "engine/model/model.h"

#include <QRectF>
#include <QString>

/// Sizes on the canvas, in scene units: pixels at 100%.
namespace ty::ui {

/// Below this zoom, nodes are patches of colour, and their ports cannot be gripped.
inline constexpr double detailZoom = 0.36;

/// Below this one, they show only their names.
inline constexpr double fullDetailZoom = 0.6;

/// Below it, a picture or a plan is too small to be read.
inline constexpr double readableZoom = 0.62;

inline QPointF toPoint(Position position) {
    return {static_cast<qreal>(position.x), static_cast<qreal>(position.y)};
}
inline Position toPosition(QPointF point) { return {qRound(point.x()), qRound(point.y())}; }
inline QRectF nodeRect(QPointF topLeft = {}) { return {topLeft, QSizeF(nodeWidth, nodeHeight)}; }

/// A port as the canvas shows it. Inputs are on the top edge and outputs on the bottom.
struct PortSpot {
    int port = 0;
    bool isInput = true;
    QPointF offset; ///< From the node's top left corner.
    QString name;
    bool isPredicate = false;
    bool isMinor =
        false; ///< The spare input of a node that takes any number, or an output that is seldom wired.
    bool isHidden = false; ///< A gate without a wire. It shows on a selected node.

    bool isGate() const { return isInput && port == gatePort; }
    bool operator==(const PortSpot&) const = default;
};

/// Bound ports are left out. `definition` is null for an unknown operator.
std::vector<PortSpot> portSpotsOf(const Graph& graph, const Node& node, const Operator* definition);

/// A port that is not shown counts as the middle of its edge.
QPointF offsetOfPort(const std::vector<PortSpot>& spots, bool isInput, int port, double width = nodeWidth);

} // namespace ty::ui
