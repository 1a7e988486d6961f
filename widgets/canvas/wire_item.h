#pragma once

#include "engine/ir/graph.h"
#include "widgets/canvas/wire_route.h"

#include <QGraphicsItem>

namespace ty::ui {

struct WireFace {
    QString label;
    QString presentShape; ///< The sizes that the label's expressions have for the sample that is shown.
    std::optional<int> sharePercent; ///< In a branch, the share of all rows that it has carried.
    bool isValue = false;            ///< The label shows the value on the wire rather than its shape.
    bool isBundle = false;
    bool isPredicate = false;
    bool isDead = false;
    bool isBlamed = false;
    bool isHighlighted = false;
    /// The line under the label.
    QString detail() const;

    bool operator==(const WireFace&) const = default;
};

/// Paints a wire and its label.
class WireItem : public QGraphicsItem {
public:
    explicit WireItem(InputRef inputRef) : inputRef_(inputRef) {}

    const WireFace& face() const { return face_; }
    const WireRoute& route() const { return route_; }
    void setFace(WireFace face);
    void setRoute(WireRoute route);

    bool passesNear(QPointF point, double reach) const;
    bool crosses(const QLineF& line) const;

    QRectF boundingRect() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    QRectF labelBox() const;

    InputRef inputRef_;
    WireFace face_;
    WireRoute route_;
    double labelWidth_ = 0;
};

} // namespace ty::ui
