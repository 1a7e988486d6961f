#pragma once

#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"
#include "widgets/run/training_run.h"

namespace ty::ui {

/// A dot for each sample of a regression's latest test, in the target's own units. It is hidden for other
/// tests.
class RegressionPlot : public Plot {
    Q_OBJECT

public:
    enum class Figure : std::uint8_t {
        Predicted, ///< Against the actual value.
        Residual,  ///< The actual value less the predicted one, against the predicted one.
    };

    RegressionPlot(const TrainingRun& training, Figure figure);

    QString readingAt(QPointF point) const override;
    QPointF dotOf(const Prediction& prediction) const;

signals:
    void chosen(const QString& title, const std::vector<std::int64_t>& samples);

protected:
    bool isEmpty() const override { return predictions_.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    void follow(const TrainingResults& results);
    QPointF valuesOf(const Prediction& prediction) const;
    QRectF area() const;
    PlotAxis across() const;
    PlotAxis up() const;
    const Prediction* nearest(QPointF point) const;

    Figure figure_;
    std::vector<Prediction> predictions_;
    QRectF range_; ///< Of the values, with the lowest at its top left.
};

} // namespace ty::ui
