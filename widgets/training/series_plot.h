#pragma once

#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"
#include "widgets/run/training_results.h"

namespace ty::ui {

/// Plots several figures of one training run by epoch, each named at the end of its line.
class SeriesPlot : public Plot {
public:
    enum class Unit : std::uint8_t { Number, Share };

    /// A step's value of one series. Empty where it has none.
    using Reader = std::function<std::optional<double>(const StepFigures&)>;

    SeriesPlot(const QString& title, Unit unit);

    /// The plot hides itself if there is nothing to draw.
    void present(const TrainingCurves* run, const std::vector<std::pair<QString, Reader>>& series);

    QString readingAt(QPointF point) const override;

protected:
    bool isEmpty() const override { return lines_.empty(); }
    void paint(QPainter& painter) const override;

private:
    struct Line {
        QString name;
        QPolygonF means;
    };

    QRectF area() const;
    std::pair<PlotAxis, PlotAxis> axes() const;
    QString textOf(double value) const;

    Unit unit_;
    double epochs_ = 1;
    std::vector<Line> lines_;
};

/// The means of a figure over short stretches of a run, by epoch. Each step counts by its samples.
QPolygonF smoothedCurve(const TrainingCurves& run, const SeriesPlot::Reader& read);
std::optional<double> meanOver(std::span<const StepFigures> steps, const SeriesPlot::Reader& read);

} // namespace ty::ui
