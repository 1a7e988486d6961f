#include "widgets/study/candidate_plot.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>
#include <cmath>

namespace ty::ui {

QString describeCandidate(const Candidate& candidate) {
    const std::string figures = std::format("{}, with {} of weights.", formatDuration(candidate.latencyNs),
                                            formatQuantity(static_cast<double>(candidate.bytes), "B"));
    if (candidate.changes.empty())
        return toQt(std::format("{}: {}", candidate.title, figures));
    return toQt(std::format("{}: {:.2f}× as fast, {} It {} that guided the search.", candidate.title,
                            candidate.speedup, figures, candidate.verdict.describe()));
}

CandidatePlot::CandidatePlot() {
    setMinimumHeight(150);
    setHint(
        "Choose data, state a budget, and start. Each model that the search finds is a dot here, and a click "
        "shows it on the canvas.");
}

void CandidatePlot::present(const std::vector<Candidate>& candidates, const Budget& budget,
                            std::optional<std::size_t> marked) {
    candidates_ = candidates;
    budget_ = budget;
    marked_ = marked;
    redraw();
}

std::pair<PlotAxis, PlotAxis> CandidatePlot::axes() const {
    // A wrecked candidate stays on the lower edge, so that it does not squeeze the others into one line.
    constexpr double mostBudgetsShown = 10;
    double worst = budget_.maxDrop;
    double best = 0;
    for (const Candidate& candidate : candidates_) {
        worst = std::max(worst, std::min(candidate.verdict.drop.high, mostBudgetsShown * budget_.maxDrop));
        best = std::min(best, candidate.verdict.drop.low);
    }
    const double margin = 0.14 * (worst - best);
    const double slowest = std::ranges::max_element(candidates_, {}, &Candidate::latencyNs)->latencyNs;
    return {{0, 1.08 * slowest, area().left(), area().right()},
            {scoreAfter(worst + margin), scoreAfter(best - margin), area().bottom(), area().top()}};
}

QPolygonF CandidatePlot::places() const {
    const auto [latencies, scores] = axes();
    QPolygonF all;
    for (const Candidate& candidate : candidates_)
        all << QPointF(latencies.pixelOf(candidate.latencyNs),
                       std::min(scores.pixelOf(scoreAfter(candidate.verdict.drop.points)), area().bottom()));
    return all;
}

double CandidatePlot::radiusOf(const Candidate& candidate) const {
    const auto largest = std::ranges::max_element(candidates_, {}, &Candidate::bytes)->bytes;
    return std::max(2.5, 11 * std::sqrt(static_cast<double>(candidate.bytes) /
                                        static_cast<double>(std::max<std::int64_t>(largest, 1))));
}

void CandidatePlot::paintBudget(QPainter& painter) const {
    const auto [latencies, scores] = axes();
    const double right = budget_.speedup > 1
                             ? latencies.pixelOf(candidates_.front().latencyNs / budget_.speedup)
                             : area().right();
    const QRectF region(area().topLeft(), QPointF(right, scores.pixelOf(scoreAfter(budget_.maxDrop))));
    QColor fill = theme().good;
    fill.setAlphaF(0.13F);
    painter.fillRect(region, fill);
    painter.setPen(QPen(theme().good, 1, Qt::DashLine));
    painter.drawPolyline(QPolygonF{region.bottomLeft(), region.bottomRight(), region.topRight()});
    drawLine(painter, {region.left() + 4, region.top() + 1, 60, 14}, "budget", uiFont(11), theme().good);
}

void CandidatePlot::paintDot(QPainter& painter, const Candidate& candidate, QPointF place,
                             const QColor& colour) const {
    const PlotAxis scores = axes().second;
    painter.setPen(QPen(colour, 1.2));
    // The original loses nothing against itself, whatever interval its samples would give.
    for (const double points : {candidate.verdict.drop.low, candidate.verdict.drop.high}) {
        const double y = scores.pixelOf(scoreAfter(candidate.changes.empty() ? 0 : points));
        painter.drawLine(place, QPointF(place.x(), std::min(y, area().bottom())));
        if (y < area().bottom() && !candidate.changes.empty())
            painter.drawLine(QPointF(place.x() - 3, y), QPointF(place.x() + 3, y));
    }
    const bool isTooLarge = budget_.maxBytes > 0 && candidate.bytes > budget_.maxBytes;
    painter.setBrush(mix(theme().panel, colour, isTooLarge ? 0 : 0.7));
    painter.drawEllipse(place, radiusOf(candidate), radiusOf(candidate));
}

/// Where labels would overlap, the marked candidate's stays, and then the later one's.
void CandidatePlot::paintLabels(QPainter& painter) const {
    const QPolygonF all = places();
    std::vector<QRectF> taken;
    const auto label = [&](std::size_t dot, const QColor& colour) {
        const Candidate& candidate = candidates_[dot];
        const QPointF place = all[static_cast<qsizetype>(dot)];
        const QString text = toQt(candidate.title) + (place.y() >= area().bottom() ? " ↓" : "");
        const double reach = radiusOf(candidate) + 4;
        QRectF box(place.x() + reach, std::min(place.y() - 7, area().bottom() - 14),
                   QFontMetricsF(uiFont(11)).horizontalAdvance(text) + 2, 14);
        if (box.right() > width())
            box.moveRight(place.x() - reach);
        const bool isCovered =
            std::ranges::any_of(taken, [&](const QRectF& other) { return other.intersects(box); });
        if (dot == marked_ ? taken.empty() : !isCovered && std::ranges::none_of(all, [&](QPointF other) {
                return box.contains(other);
            }))
            drawLine(painter, taken.emplace_back(box), text, uiFont(11), colour);
    };
    if (marked_)
        label(*marked_, theme().heat);
    for (std::size_t dot = candidates_.size(); dot-- > 0;)
        label(dot, theme().mutedText);
}

void CandidatePlot::paint(QPainter& painter) const {
    constexpr std::array measures{"Accuracy", "Agreement", "R²"};
    const auto [latencies, scores] = axes();
    const QString measure = measures.at(static_cast<std::size_t>(candidates_.front().verdict.measure));
    paintFrame(painter, measure + " in the search, against latency", latencies, scores);
    drawLine(painter, headingBox(), "area: size", uiFont(11), theme().faintText, Qt::AlignRight);
    paintBudget(painter);
    painter.setRenderHint(QPainter::Antialiasing);
    const QPolygonF all = places();
    for (qsizetype dot = 0; dot < all.size(); ++dot)
        paintDot(painter, candidates_[dot], all[dot], dot == 0 ? theme().mutedText : theme().accent);
    if (marked_)
        paintDot(painter, candidates_[*marked_], all[static_cast<qsizetype>(*marked_)], theme().heat);
    paintLabels(painter);
}

} // namespace ty::ui
