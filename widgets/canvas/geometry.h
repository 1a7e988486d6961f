#pragma once

#include "engine/ir/operator.h"
#include "engine/layout/grid.h"
#include "engine/model/model.h"

#include <QRectF>
#include <QString>

/// Sizes on the canvas, in scene units: pixels at 100%.
namespace ty::ui {

/// Below this zoom, nodes are plain patches of colour, and wires cannot be dragged from their ports.
inline constexpr double detailZoom = 0.36;

/// Below this zoom, nodes show only their names.
inline constexpr double fullDetailZoom = 0.6;

/// Below this zoom, an exported picture or a plan is too small to read.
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
    /// Set for the spare input of a variadic node, and for an output that is seldom wired.
    bool isMinor = false;
    bool isHidden = false; ///< A gate without a wire. It shows on a selected node.
    bool isCache = false;  ///< All ports of a transformer's cache share one spot.

    bool isGate() const { return isInput && port == gatePort; }
    bool operator==(const PortSpot&) const = default;
};

/// Omits the ports that are bound to weights. `definition` is null for an unknown operator.
std::vector<PortSpot> portSpotsOf(const Graph& graph, const Node& node, const Operator* definition);

/// The port's offset from the node's top left corner, or the middle of the edge if it is not in `spots`.
QPointF offsetOfPort(const std::vector<PortSpot>& spots, bool isInput, int port, double width = nodeWidth);

} // namespace ty::ui
