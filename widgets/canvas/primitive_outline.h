#pragma once

#include <QPainterPath>
#include <vector>

namespace ty::ui {

/// The line round nodes that run as one primitive.
class PrimitiveOutline {
public:
    /// A box round them all. If that would take in other nodes, it hugs the members and their wires instead.
    PrimitiveOutline(const std::vector<QRectF>& members, const std::vector<QPainterPath>& wires,
                     bool boxHasStrangers);

    void paint(QPainter& painter, const QRectF& exposed) const;

private:
    QPainterPath path_;
    QRectF caption_; ///< Empty where no straight side is long enough.
};

} // namespace ty::ui
