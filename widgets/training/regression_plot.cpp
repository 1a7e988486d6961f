#include "widgets/training/regression_plot.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

QString describePrediction(const Prediction& prediction) {
    return toQt(std::format("Predicted {:.6g}, actual {:.6g}", prediction.predicted, prediction.actual));
}

} // namespace

RegressionPlot::RegressionPlot(const TrainingRun& training, Figure figure) : figure_(figure) {
    setObjectName(figure == Figure::Predicted ? "predictions" : "residuals");
    setAccessibleName(figure == Figure::Predicted ? "Predicted against actual"
                                                  : "Residual against predicted");
    setMinimumHeight(150);
    connect(&training.store(), &ResultStore::trainingUpdated, this,
            [this, &training] { follow(training.store().training()); });
    follow(training.store().training());
}

void RegressionPlot::follow(const TrainingResults& results) {
    predictions_ = results.test ? results.test->predictions : std::vector<Prediction>();
    std::erase_if(predictions_,
                  [](const Prediction& one) { return !std::isfinite(one.actual - one.predicted); });
    setVisible(!predictions_.empty());
    if (predictions_.empty())
        return;
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    double miss = 0;
    for (const auto& [sample, actual, predicted] : predictions_) {
        low = std::min({low, actual, predicted});
        high = std::max({high, actual, predicted});
        miss = std::max(miss, std::abs(actual - predicted));
    }
    const double margin = high > low ? (high - low) / 25 : std::max(std::abs(low), 1.0);
    range_ = {QPointF(low - margin, low - margin), QPointF(high + margin, high + margin)};
    if (figure_ == Figure::Residual) {
        range_.setTop(miss > 0 ? -1.1 * miss : -margin);
        range_.setBottom(-range_.top());
    }
    redraw();
}

QPointF RegressionPlot::valuesOf(const Prediction& prediction) const {
    return figure_ == Figure::Predicted
               ? QPointF(prediction.actual, prediction.predicted)
               : QPointF(prediction.predicted, prediction.actual - prediction.predicted);
}

QRectF RegressionPlot::area() const { return QRectF(rect()).adjusted(44, 22, -12, -18); }
PlotAxis RegressionPlot::across() const {
    return {range_.left(), range_.right(), area().left(), area().right()};
}
PlotAxis RegressionPlot::up() const { return {range_.top(), range_.bottom(), area().bottom(), area().top()}; }

QPointF RegressionPlot::dotOf(const Prediction& prediction) const {
    return {across().pixelOf(valuesOf(prediction).x()), up().pixelOf(valuesOf(prediction).y())};
}

void RegressionPlot::paint(QPainter& painter) const {
    const auto tick = [](double value) {
        return (value < 0 ? "−" : "") + (std::abs(value) < 1e3 ? QString::number(std::abs(value), 'g', 4)
                                                               : formatTick(std::abs(value), {}).remove(' '));
    };
    drawLine(painter, {0, 0, static_cast<double>(width()), 18}, accessibleName(), uiFont(12),
             theme().mutedText);
    drawBottomAxis(painter, area(), across(), tick);
    drawLeftAxis(painter, area(), up(), tick);
    painter.setRenderHint(QPainter::Antialiasing);
    // A perfect model has all its dots on this line.
    painter.setPen(QPen(theme().mutedText, 1, Qt::DashLine));
    painter.drawLine(dotOf({0, range_.left(), range_.left()}), dotOf({0, range_.right(), range_.right()}));
    QColor ink = theme().accent;
    ink.setAlphaF(0.6F);
    painter.setPen(Qt::NoPen);
    painter.setBrush(ink);
    for (const Prediction& prediction : predictions_)
        painter.drawEllipse(dotOf(prediction), 2.2, 2.2);
}

const Prediction* RegressionPlot::nearest(QPointF point) const {
    constexpr double reach = 10;
    const auto distanceTo = [&](const Prediction& prediction) {
        return QLineF(dotOf(prediction), point).length();
    };
    const auto found = std::ranges::min_element(predictions_, {}, distanceTo);
    return found != predictions_.end() && distanceTo(*found) <= reach ? &*found : nullptr;
}

QString RegressionPlot::readingAt(QPointF point) const {
    const Prediction* found = nearest(point);
    return found ? describePrediction(*found) + "\nA click runs it on the canvas." : QString();
}

void RegressionPlot::mousePressEvent(QMouseEvent* event) {
    if (const Prediction* found = nearest(event->position()))
        emit chosen(describePrediction(*found), {found->sample});
}

} // namespace ty::ui
