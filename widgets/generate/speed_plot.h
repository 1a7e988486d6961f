#pragma once

#include "engine/generate/generation.h"
#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// Tokens a second against the position in the text, which shows what a growing cache costs.
class SpeedPlot : public Plot {
public:
    /// `generation` must outlive the plot.
    explicit SpeedPlot(const Generation& generation);

    QString readingAt(QPointF point) const override;

protected:
    bool isEmpty() const override { return generation_.tokens.size() < 3; }
    void paint(QPainter& painter) const override;

private:
    QRectF area() const { return QRectF(rect()).adjusted(44, 6, -12, -20); }
    PlotAxis positions() const;
    double rateOf(std::size_t token) const {
        return 1e9 / static_cast<double>(generation_.tokens[token].latencyNs);
    }

    const Generation& generation_;
};

} // namespace ty::ui
