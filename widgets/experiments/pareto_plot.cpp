#include "widgets/experiments/pareto_plot.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {

ParetoPlot::ParetoPlot() {
    setHint("Once it has been timed, each run is a dot here: its accuracy against its latency.");
}

void ParetoPlot::present(const std::vector<RunRecord>& runs, const std::vector<RunColumn>& columns,
                         double budgetNs) {
    dots_.clear();
    fronts_.clear();
    budgetNs_ = budgetNs;
    classifies_ =
        std::ranges::any_of(runs, [](const RunRecord& run) { return run.best().accuracy.has_value(); });
    QPolygonF all;
    for (const RunRecord& run : runs) {
        const std::optional<double> score = classifies_ ? run.best().accuracy : run.best().loss;
        if (!score || !run.costs)
            continue;
        const std::string values = describeRun(run, columns);
        const std::string label = values.empty() ? run.id : values;
        all << QPointF(run.costs->latencyNs, *score);
        dots_[run.id] = {
            toQt(label),
            toQt(std::format("{}\n{} in {}, after {}", label, run.best().describe(),
                             formatDuration(run.costs->latencyNs), formatCount(run.bestEpoch, "epoch"))),
            all.last()};
    }
    bounds_ = all.boundingRect();
    for (const std::vector<const RunRecord*>& front : paretoFrontsOf(runs)) {
        fronts_.emplace_back();
        for (const RunRecord* run : front) {
            if (const auto dot = dots_.find(run->id); dot != dots_.end()) {
                dot->second.isOnFront = true;
                fronts_.back().push_back(run->id);
            }
        }
    }
    redraw();
}

void ParetoPlot::mark(std::set<std::string> ids) {
    marked_ = std::move(ids);
    redraw();
}

std::pair<PlotAxis, PlotAxis> ParetoPlot::axes() const {
    constexpr double widestLinearRatio = 30;
    const double margin =
        std::max(0.12 * bounds_.height(), classifies_ ? 0.002 : 0.02 * std::abs(bounds_.top()) + 1e-12);
    const double slowest = std::max(bounds_.right(), budgetNs_ < 2 * bounds_.right() ? budgetNs_ : 0);
    const bool isLogarithmic = bounds_.left() > 0 && slowest > widestLinearRatio * bounds_.left();
    return {{isLogarithmic ? bounds_.left() / 1.5 : 0, slowest * (isLogarithmic ? 1.5 : 1.08), area().left(),
             area().right(), isLogarithmic},
            {bounds_.top() - margin, bounds_.bottom() + margin, area().bottom(), area().top()}};
}

QPointF ParetoPlot::placeOf(const std::string& id) const {
    const auto [latencies, scores] = axes();
    return {latencies.pixelOf(dots_.at(id).values.x()), scores.pixelOf(dots_.at(id).values.y())};
}

void ParetoPlot::paintBudget(QPainter& painter, const PlotAxis& latencies) const {
    if (budgetNs_ <= latencies.low || budgetNs_ > latencies.high)
        return;
    const double x = latencies.pixelOf(budgetNs_);
    painter.setPen(QPen(theme().warning, 1, Qt::DashLine));
    painter.drawLine(QPointF(x, area().top()), QPointF(x, area().bottom()));
    drawLine(painter, {x - 64, area().bottom() - 16, 60, 14}, "budget", uiFont(11), theme().warning,
             Qt::AlignRight);
}

void ParetoPlot::paint(QPainter& painter) const {
    const auto [latencies, scores] = axes();
    paintFrame(painter, classifies_ ? accessibleName() : "Loss against latency", latencies, scores,
               classifies_);
    drawLine(painter, headingBox(), "● Pareto front", uiFont(11), theme().accent, Qt::AlignRight);
    paintBudget(painter, latencies);

    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme().accent, 1.4));
    for (const Texts& front : fronts_) {
        QPolygonF line;
        std::ranges::transform(front, std::back_inserter(line),
                               [this](const std::string& id) { return placeOf(id); });
        painter.drawPolyline(line);
    }
    for (const auto& [id, dot] : dots_) {
        painter.setPen(QPen(dot.isOnFront ? theme().accent : theme().mutedText, 1.2));
        painter.setBrush(dot.isOnFront ? QBrush(theme().accent) : QBrush());
        painter.drawEllipse(placeOf(id), 3.2, 3.2);
        if (!marked_.contains(id))
            continue;
        painter.setPen(QPen(theme().heat, 1.6));
        painter.setBrush(Qt::NoBrush);
        painter.drawEllipse(placeOf(id), 6.5, 6.5);
        const bool isOnLeft = placeOf(id).x() < area().center().x();
        const QRectF row(area().left(), placeOf(id).y() + 7, area().width(), 14);
        if (marked_.size() <= 2)
            drawLine(painter,
                     isOnLeft ? row.adjusted(placeOf(id).x() - row.left(), 0, 0, 0)
                              : row.adjusted(0, 0, placeOf(id).x() - row.right(), 0),
                     dot.label, uiFont(11), theme().heat, isOnLeft ? Qt::AlignLeft : Qt::AlignRight);
    }
}

QPolygonF ParetoPlot::places() const {
    QPolygonF all;
    for (const std::string& id : dots_ | std::views::keys)
        all << placeOf(id);
    return all;
}

QString ParetoPlot::readingOf(std::size_t dot) const {
    return std::next(dots_.begin(), static_cast<std::ptrdiff_t>(dot))->second.reading;
}

void ParetoPlot::choose(std::size_t dot) {
    // A copy, because a receiver may present other runs.
    const std::string id = std::next(dots_.begin(), static_cast<std::ptrdiff_t>(dot))->first;
    emit chosen(id);
}

} // namespace ty::ui
