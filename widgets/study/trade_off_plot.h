#pragma once

#include "engine/study/sweep.h"
#include "widgets/charts/dot_plot.h"

namespace ty::ui {

/// Plots a threshold's sweep as accuracy against mean latency, with the share of samples that leave early.
class TradeOffPlot : public DotPlot {
    Q_OBJECT

public:
    TradeOffPlot();

    /// The plot hides itself unless the points have an accuracy and an exit rate.
    void present(const std::vector<SweepPoint>& points);
    void mark(std::optional<std::size_t> point);

    QPointF placeOf(std::size_t point) const;

signals:
    void chosen(int point);

protected:
    bool isEmpty() const override { return dots_.empty(); }
    void paint(QPainter& painter) const override;
    QPolygonF places() const override;
    QString readingOf(std::size_t index) const override;
    void choose(std::size_t dot) override;

private:
    struct Dot {
        QString value;
        double latencyNs = 0;
        double accuracy = 0;
        double exitRate = 0;
    };

    std::pair<PlotAxis, PlotAxis> axes() const;

    std::map<std::size_t, Dot> dots_; ///< By point.
    std::int64_t batch_ = 1;
    std::optional<std::size_t> marked_;
};

} // namespace ty::ui
