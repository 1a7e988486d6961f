#pragma once

#include "engine/study/sweep.h"
#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// Plots a threshold's sweep as accuracy against mean latency, with the share of samples that leave early.
class TradeOffPlot : public Plot {
    Q_OBJECT

public:
    TradeOffPlot();

    /// The plot hides itself unless the points have an accuracy and an exit rate.
    void present(const std::vector<SweepPoint>& points);
    void mark(std::optional<std::size_t> point);

    QPointF placeOf(std::size_t point) const;
    QString readingAt(QPointF point) const override;

signals:
    void chosen(int point);

protected:
    bool isEmpty() const override { return dots_.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    struct Dot {
        QString value;
        double latencyNs = 0;
        double accuracy = 0;
        double exitRate = 0;
    };

    QRectF area() const { return QRectF(rect()).adjusted(50, 26, -16, -22); }
    std::pair<PlotAxis, PlotAxis> axes() const;
    std::optional<std::size_t> pointNear(QPointF place) const;

    std::map<std::size_t, Dot> dots_; ///< By point.
    std::int64_t batch_ = 1;
    std::optional<std::size_t> marked_;
};

} // namespace ty::ui
