#include "widgets/training/curve_plot.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/training/series_plot.h"

#include <QPainter>
#include <cmath>

namespace ty::ui {

CurvePlot::CurvePlot(const TrainingRun& training, Figure figure) : training_(training), figure_(figure) {
    const QString name = figure == Figure::Loss ? "Loss" : "Accuracy";
    setAccessibleName(name);
    setObjectName(name.toLower());
    setHint(name + " by epoch");
    setMinimumHeight(150);
    connect(&training.store(), &ResultStore::trainingUpdated, this, [this] {
        curves_.clear();
        for (const TrainingCurves& run : training_.store().training().runs)
            curves_.push_back(curveOf(run));
        redraw();
    });
}

CurvePlot::Curve CurvePlot::curveOf(const TrainingCurves& run) const {
    const auto read = [this](const StepFigures& step) {
        return figure_ == Figure::Loss ? step.loss : step.accuracy;
    };
    Curve curve{run.title, smoothedCurve(run, read)};
    const std::int64_t epochsDone = std::max<std::int64_t>(std::ssize(run.steps) - 1, 0) / run.stepsPerEpoch;
    curve.epochMean = meanOver(std::span(run.steps).subspan(epochsDone * run.stepsPerEpoch), read);
    for (const Evaluation& test : run.tests) {
        const std::optional<double>& share = test.agreement ? test.agreement : test.accuracy;
        curve.isAgreement = figure_ != Figure::Loss && test.agreement;
        if (const std::optional<double>& value = figure_ == Figure::Loss ? test.loss : share)
            curve.tests << QPointF(static_cast<double>(curve.tests.size() + 1), *value);
    }
    return curve;
}

bool CurvePlot::isEmpty() const {
    return std::ranges::all_of(
        curves_, [](const Curve& curve) { return curve.means.isEmpty() && curve.tests.isEmpty(); });
}

std::pair<PlotAxis, PlotAxis> CurvePlot::axes() const {
    PlotAxis epochs{0, static_cast<double>(training_.store().training().runs.back().epochs), area().left(),
                    area().right()};
    PlotAxis values{0, figure_ == Figure::Loss ? 1e-12 : 1, area().bottom(), area().top()};
    for (const Curve& curve : curves_) {
        for (const QPointF point : curve.means + curve.tests) {
            epochs.high = std::max(epochs.high, point.x());
            // Earlier runs count only with their first point, so that a run that diverged does not flatten
            // the rest.
            if (&curve == &curves_.back() || point == curve.means.value(0))
                values.high = std::max(values.high, point.y());
            values.low = std::min(values.low, point.y());
        }
    }
    return {epochs, values};
}

QString CurvePlot::textOf(double value) const {
    return figure_ == Figure::Loss ? QString::number(value, 'g', 3)
                                   : QString::number(100 * value, 'g', 3) + "%";
}

QString CurvePlot::headline() const {
    if (!curves_.empty() && curves_.back().isAgreement)
        return "Agreement";
    const std::optional<double> mean = curves_.empty() ? std::nullopt : curves_.back().epochMean;
    return accessibleName() + (mean ? " " + textOf(*mean) : "");
}

void CurvePlot::paint(QPainter& painter) const {
    const auto [epochs, values] = axes();
    drawLeftAxis(painter, area(), values, [this](double value) { return textOf(value); });
    drawBottomAxis(painter, area(), epochs, [](double epoch) { return QString::number(epoch); });
    const Curve& latest = curves_.back();
    const QRectF heading(4, 2, width() - 14, 18);
    drawLine(painter, heading, headline(), uiFont(12, QFont::Medium), theme().text);
    if (!latest.tests.isEmpty())
        drawLine(painter, heading, "● test " + textOf(latest.tests.last().y()), uiFont(12), theme().heat,
                 Qt::AlignRight);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setClipRect(area().adjusted(-4, -4, 4, 4));
    const auto pixelOf = [&](QPointF point) {
        return QPointF(epochs.pixelOf(point.x()), values.pixelOf(std::min(point.y(), 2 * values.high)));
    };
    for (const Curve& curve : curves_) {
        const bool isLatest = &curve == &latest;
        QPolygonF line;
        std::ranges::transform(curve.means, std::back_inserter(line), pixelOf);
        painter.setPen(isLatest ? QPen(theme().accent, 1.6) : QPen(theme().faintText, 1));
        painter.drawPolyline(line);
        painter.setPen(Qt::NoPen);
        painter.setBrush(isLatest ? theme().heat : theme().faintText);
        for (const QPointF test : curve.tests)
            painter.drawEllipse(pixelOf(test), isLatest ? 3.2 : 2, isLatest ? 3.2 : 2);
    }
}

QString CurvePlot::readingAt(QPointF point) const {
    if (isEmpty() || !area().contains(point))
        return {};
    const double epoch = axes().first.valueAt(point.x());
    QStringList lines{QString("After %1 epochs").arg(epoch, 0, 'f', 1)};
    for (const Curve& curve : curves_) {
        const auto mean = std::ranges::lower_bound(curve.means, epoch, {}, &QPointF::x);
        const qsizetype test = qRound(epoch) - 1;
        if (mean != curve.means.end())
            lines << curve.title + ": " + textOf(mean->y()) +
                         (test >= 0 && test < curve.tests.size()
                              ? QString(", test %1 after %2").arg(textOf(curve.tests[test].y())).arg(test + 1)
                              : "");
    }
    return lines.join('\n');
}

} // namespace ty::ui
