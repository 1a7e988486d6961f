#pragma once

#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"
#include "widgets/profile/size_plot.h"
#include "widgets/run/size_range.h"

namespace ty::ui {

/// Plots latency against size, over a strip that shows padding. Dragging across it chooses a range of sizes.
class SizeChart : public Plot {
    Q_OBJECT

public:
    struct Content {
        SizePlot plot;
        SizeAxis axis;
        std::optional<SizeRange> range;
        std::optional<double> shownSize; ///< That of the sample on the canvas.
        bool offersRanges = false;
    };

    SizeChart();

    void setContent(Content content);
    const Content& content() const { return content_; }
    double xOf(double size) const { return sizeAxis().pixelOf(size); }
    QString readingAt(QPointF point) const override;

signals:
    void rangeChosen(const std::optional<ty::ui::SizeRange>& range);

protected:
    bool isEmpty() const override { return content_.plot.columns.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Drag {
        double fromX = 0;
        double toX = 0;
    };

    QRectF wholeArea() const;
    QRectF latencyArea() const;
    QRectF paddingArea() const;
    PlotAxis sizeAxis() const;
    PlotAxis latencyAxis() const;
    std::optional<SizeRange> rangeOf(const Drag& drag) const;
    std::optional<SizeRange> shownRange() const { return drag_ ? rangeOf(*drag_) : content_.range; }

    void paintAxes(QPainter& painter) const;
    void paintRange(QPainter& painter) const;
    void paintRuns(QPainter& painter) const;
    void paintLines(QPainter& painter) const;
    void paintPadding(QPainter& painter) const;
    void paintMarks(QPainter& painter) const;
    void paintLegend(QPainter& painter) const;

    Content content_;
    double topNs_ = 1;
    bool hasPadding_ = false;
    std::optional<Drag> drag_;
};

} // namespace ty::ui
