#pragma once

#include "widgets/document/refresh_timer.h"

#include <QPixmap>
#include <QWidget>

namespace ty::ui {

class CanvasView;

/// The whole graph in small, with the visible part marked. Clicking or dragging in it moves the view.
class Minimap : public QWidget {
public:
    Minimap(CanvasView& view, const Document& document);

    /// Follows the view. It shows only while part of the graph is out of sight.
    void refresh();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    QTransform fromScene() const;
    void drawGraph();

    CanvasView& view_;
    QPixmap graph_;
    RefreshTimer redraw_;
    std::int64_t drawnRevision_ = -1;
};

} // namespace ty::ui
