#pragma once

#include <QPainterPath>
#include <vector>

namespace ty::ui {

/// The outline around nodes that are fused into one primitive.
class PrimitiveOutline {
public:
    /// Makes a box around all the members. If the box would cover other nodes, the outline follows the
    /// members and their wires instead.
    PrimitiveOutline(const std::vector<QRectF>& members, const std::vector<QPainterPath>& wires,
                     bool boxCoversOtherNodes);

    void paint(QPainter& painter, const QRectF& exposed) const;

private:
    QPainterPath path_;
    QRectF caption_; ///< Empty when the outline is not a box.
};

} // namespace ty::ui
