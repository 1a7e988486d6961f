#pragma once

#include "engine/inspect/tensor_statistics.h"

#include <QWidget>

namespace ty::ui {

/// Counts in equal bins, blue below zero and amber above.
class Histogram : public QWidget {
    Q_OBJECT

public:
    enum class Heights : std::uint8_t { Linear, SquareRoot, Logarithmic };

    /// Without axes, the histogram is a compact strip.
    Histogram(Heights heights, bool hasAxes);
    void setBins(Bins bins);
    void setHeights(Heights heights);

    /// The range and count of the bin under the pointer. Empty if there is none.
    QString reading() const;

signals:
    void readingChanged();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    QRect plot() const;
    double edge(double bin) const;
    double heightOf(std::int64_t count, std::int64_t tallest) const;
    void paintAxes(QPainter& painter, std::int64_t tallest) const;

    Bins bins_;
    Heights heights_;
    bool hasAxes_;
    int hovered_ = -1;
};

} // namespace ty::ui
