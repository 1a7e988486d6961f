#pragma once

#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// The base class for plots of a score against latency, whose dots can be pointed at and clicked.
class DotPlot : public Plot {
public:
    DotPlot();

    QString readingAt(QPointF point) const final;

protected:
    /// Where each dot is, in pixels. The next two functions take an index into this.
    virtual QPolygonF places() const = 0;
    virtual QString readingOf(std::size_t dot) const = 0;
    virtual void choose(std::size_t dot) = 0;

    QRectF area() const { return QRectF(rect()).adjusted(50, 26, -16, -22); }
    QRectF headingBox() const { return {4, 2, width() - 14.0, 18}; }

    /// The latencies are in nanoseconds. Scores that are shares show as percentages.
    void paintFrame(QPainter& painter, const QString& heading, const PlotAxis& latencies,
                    const PlotAxis& scores, bool areShares = true) const;

    void mousePressEvent(QMouseEvent* event) final;

private:
    std::optional<std::size_t> dotNear(QPointF point) const;
};

} // namespace ty::ui
