#pragma once

#include "engine/study/sweep.h"
#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// Plots one figure of a sweep against the swept values, which are evenly spaced. Whiskers show the range
/// over the repeated passes.
class SweepPlot : public Plot {
    Q_OBJECT

public:
    enum class Figure : std::uint8_t { Latency, Throughput, Accuracy };

    explicit SweepPlot(Figure figure);

    /// The plot hides itself if no point has a value for its figure.
    void present(const std::vector<SweepPoint>& points);
    void mark(std::optional<std::size_t> point);
    QString readingAt(QPointF point) const override;

signals:
    void chosen(int point);

protected:
    bool isEmpty() const override { return dots_.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    struct Dot {
        std::size_t point;
        double value;
        double low;
        double high;
    };

    QRectF area() const { return QRectF(rect()).adjusted(62, 24, -10, -20); }
    double placeOf(std::size_t point) const;
    const Dot* dotNear(QPointF point) const;
    QString textOf(double value) const;

    Figure figure_;
    QStringList labels_;
    std::vector<Dot> dots_;
    std::optional<std::size_t> marked_;
};

} // namespace ty::ui
