#pragma once

#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"
#include "widgets/run/training_run.h"

namespace ty::ui {

/// The loss or the accuracy by epoch: a line for training and dots for the tests, over those of earlier runs.
class CurvePlot : public Plot {
public:
    enum class Figure : std::uint8_t { Loss, Accuracy };

    CurvePlot(const TrainingRun& training, Figure figure);
    QString readingAt(QPointF point) const override;

    /// "Accuracy 91.2%": the mean over the latest epoch's samples, as the command prints it.
    QString headline() const;

protected:
    bool isEmpty() const override;
    void paint(QPainter& painter) const override;

private:
    struct Curve {
        QString title;
        QPolygonF means; ///< Of neighbouring steps.
        QPolygonF tests;
        std::optional<double> epochMean; ///< Of the latest epoch, as far as it has got.
    };

    Curve curveOf(const TrainingCurves& run) const;
    QRectF area() const { return QRectF(rect()).adjusted(44, 24, -10, -22); }
    std::pair<PlotAxis, PlotAxis> axes() const;
    QString textOf(double value) const;

    const TrainingRun& training_;
    Figure figure_;
    std::vector<Curve> curves_;
};

} // namespace ty::ui
