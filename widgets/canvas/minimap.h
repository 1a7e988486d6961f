#pragma once

#include "widgets/document/refresh_timer.h"

#include <QPixmap>
#include <QWidget>

namespace ty::ui {

class CanvasView;

/// An overview of the whole graph, with the visible part marked. Clicking or dragging in it moves the view.
class Minimap : public QWidget {
public:
    Minimap(CanvasView& view, const Document& document);

    /// Updates the minimap from the view. The minimap is shown only while part of the graph is out of view.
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
