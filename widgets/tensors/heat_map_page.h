#pragma once

#include "widgets/tensors/heat_map_drawing.h"
#include "widgets/tensors/plane_viewport.h"
#include "widgets/tensors/tensor_page.h"

namespace ty::ui {

class SliceBar;

/// A zoomable heat map of any two axes of a tensor, at a chosen index on each other axis. A plane of one row
/// is drawn as bars.
class HeatMapPage : public TensorPage {
public:
    HeatMapPage();
    DigestWindow wanted() const override;
    void reveal(std::int64_t offset) override;
    QWidget* controls() const override;
    bool needsControls() const override;

    /// Shows all of the plane that starts at this offset.
    void showPlane(std::int64_t start, int rowAxis, int columnAxis);
    PlanePlacement placement() const { return viewport_.placement(); }

protected:
    void applyFacts(bool keepsViewState) override;
    bool canUse(const TensorDigest& digest) const override;
    QString readingAt(QPointF point) const override;

    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    void followAxes();
    TickedAxis tickedAxis(int side) const; ///< 0 for the rows, and 1 for the columns.
    void arrange();
    void zoomBy(double factor, QPointF anchor);
    std::optional<std::int64_t> cellAt(QPointF point) const;

    SliceBar* slices_;
    QAction* localScale_;
    PlaneAxis rows_;
    PlaneAxis columns_;
    PlaneViewport viewport_;
    std::optional<std::int64_t> marked_; ///< The offset of the element that was revealed.
    QPointF dragFrom_;
};

} // namespace ty::ui
