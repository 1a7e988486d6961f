#pragma once

#include <QGraphicsView>

namespace ty::ui {

/// A view of nodes without scroll bars, which the wheel zooms and pans.
class ZoomView : public QGraphicsView {
    Q_OBJECT

public:
    ZoomView();

    double zoom() const { return transform().m11(); }
    QRectF visibleArea() const { return mapToScene(viewport()->rect()).boundingRect(); }

    virtual void zoomBy(double factor);
    virtual void fitToView() = 0;
    void panBy(QPoint pixels);
    void centreOn(QPointF point);

signals:
    void visibleAreaChanged();

protected:
    void setZoom(double zoom);
    void zoomAround(QPoint pixel, double factor);

    /// Centres the view on the area, unless the area is already visible at a readable zoom.
    void revealArea(const QRectF& area);

    /// Shows all of the area, at no more than its actual size.
    void fitArea(const QRectF& area);

    /// Whether the user has panned or zoomed since this was last cleared. If not, the view may refit itself.
    bool isViewSetByUser() const { return isViewSetByUser_; }
    void setViewSetByUser(bool isSet) { isViewSetByUser_ = isSet; }

    bool viewportEvent(QEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;

private:
    bool isViewSetByUser_ = false;
};

} // namespace ty::ui
