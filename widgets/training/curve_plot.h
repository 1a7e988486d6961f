#pragma once

#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"
#include "widgets/run/training_run.h"

namespace ty::ui {

/// Plots the loss or the accuracy by epoch, with a line for training and dots for the tests. Earlier runs are
/// drawn faintly behind.
class CurvePlot : public Plot {
public:
    enum class Figure : std::uint8_t { Loss, Accuracy };

    CurvePlot(const TrainingRun& training, Figure figure);
    QString readingAt(QPointF point) const override;

    /// Returns text such as "Accuracy 91.2%": the mean over the latest epoch, as the train command prints it.
    QString headline() const;

protected:
    bool isEmpty() const override;
    void paint(QPainter& painter) const override;

private:
    struct Curve {
        QString title;
        QPolygonF means; ///< Each point is the mean over a few consecutive training steps.
        QPolygonF tests;
        std::optional<double> epochMean; ///< The mean over the latest epoch so far.
        bool isAgreement = false;        ///< Its tests are against a teacher.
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
