#include "widgets/profile/history_chart.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QKeyEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

/// How many moments on each side of an edit are compared: about three seconds' worth.
constexpr std::size_t momentsPerMedian = 15;

/// A smaller relative change may be measurement noise, so it is not coloured as better or worse.
constexpr double leastSignificantChange = 0.05;

/// "−18%", "+4%" or "×3.2".
QString formatChange(double beforeNs, double afterNs) {
    const double ratio = beforeNs > 0 ? afterNs / beforeNs : 1;
    if (ratio >= 2)
        return "×" + QString::number(ratio, 'f', ratio < 10 ? 1 : 0);
    return (ratio < 1 ? "−" : "+") + formatPercent(std::abs(ratio - 1)).remove('<').remove('>');
}

} // namespace

HistoryChart::HistoryChart() {
    setObjectName("history");
    setAccessibleName("Latency history");
    setFocusPolicy(Qt::TabFocus);
    setCursor(Qt::PointingHandCursor);
}

void HistoryChart::setMoments(const std::deque<Moment>& moments) {
    points_.clear();
    for (const Moment& moment : moments)
        points_.push_back(
            {moment.serial, moment.latency, !moment.typicalRun.trace.branches.empty(), toQt(moment.edit)});
    if (points_.empty() || pickedSerial_ > points_.back().serial)
        pickedSerial_.reset(); // The history has started afresh.
    findEffects();
    fitScale();
    redraw();
}

double HistoryChart::medianNsOf(std::size_t first, std::size_t end) const {
    Series values(end - first);
    for (std::size_t moment = first; moment < end; ++moment)
        values.add(std::llround(points_[moment].valueNs()));
    return values.summary().medianNs;
}

void HistoryChart::findEffects() {
    std::vector<std::size_t> starts{0};
    for (std::size_t moment = 1; moment < points_.size(); ++moment) {
        if (!points_[moment].edit.isEmpty())
            starts.push_back(moment);
    }
    starts.push_back(points_.size());
    effects_.clear();
    for (std::size_t at = 1; at + 1 < starts.size(); ++at) {
        const std::size_t edit = starts[at];
        effects_.push_back({edit, medianNsOf(edit - std::min(edit - starts[at - 1], momentsPerMedian), edit),
                            medianNsOf(edit, std::min(starts[at + 1], edit + momentsPerMedian))});
    }
}

/// Caps the y axis at twice the highest median, so that one stall does not flatten the curve. The axis covers
/// at least the upper half of the range from zero, so that noise is not magnified.
void HistoryChart::fitScale() {
    if (points_.empty())
        return;
    double highestMedianNs = medianNsOf(0, points_.size());
    for (const EditEffect& effect : effects_)
        highestMedianNs = std::max({highestMedianNs, effect.beforeNs, effect.afterNs});
    const auto [least, most] = std::ranges::minmax_element(points_, {}, &Point::valueNs);
    highNs_ = std::max(std::min(most->valueNs(), 2 * highestMedianNs), 1.0);
    lowNs_ = std::min(least->valueNs(), highNs_ / 2);
}

PlotAxis HistoryChart::momentAxis() const {
    constexpr std::size_t fewestPlaces = 25;
    return {0, static_cast<double>(std::max(points_.size(), fewestPlaces) - 1), 1, width() - 4.0};
}

QPointF HistoryChart::placeOf(std::size_t moment) const {
    const PlotAxis values{lowNs_, highNs_, height() - 5.0, 13};
    return {momentAxis().pixelOf(static_cast<double>(moment)),
            values.pixelOf(std::min(points_.at(moment).valueNs(), highNs_))};
}

/// Snaps to a nearby edit mark, since moments may be less than a pixel apart.
std::size_t HistoryChart::momentAt(QPointF point) const {
    const std::size_t nearest =
        std::clamp<std::int64_t>(std::llround(momentAxis().valueAt(point.x())), 0, std::ssize(points_) - 1);
    const auto marked = std::ranges::find_if(effects_, [&](const EditEffect& effect) {
        return std::abs(placeOf(effect.moment).x() - point.x()) <= 3;
    });
    return marked == effects_.end() || !points_[nearest].edit.isEmpty() ? nearest : marked->moment;
}

QString HistoryChart::readingAt(QPointF point) const {
    const std::size_t moment = momentAt(point);
    const Point& read = points_[moment];
    QString text = toQt(std::format("{} {} of {}, p90 {}", read.hasBranches ? "Mean" : "Median",
                                    formatDuration(read.valueNs()), formatCount(read.latency.count, "run"),
                                    formatDuration(read.latency.p90Ns)));
    const auto later = std::ranges::upper_bound(effects_, moment, {}, &EditEffect::moment);
    if (later != effects_.begin()) {
        const EditEffect& effect = *std::prev(later);
        text += "\nAfter “" + points_[effect.moment].edit +
                "”: " + toQt(formatDuration(effect.beforeNs) + " to " + formatDuration(effect.afterNs)) +
                ", " + formatChange(effect.beforeNs, effect.afterNs);
    }
    return text + "\nClick to see its run in the timeline";
}

void HistoryChart::paint(QPainter& painter) const {
    painter.fillRect(QRectF(0, height() - 1, width(), 1), hasFocus() ? theme().accent : theme().line);
    paintEdits(painter);

    // The line jumps vertically at an edit, because a slope would suggest latencies that were never measured.
    QPolygonF line;
    for (std::size_t moment = 0; moment < points_.size(); ++moment) {
        if (moment > 0 && !points_[moment].edit.isEmpty())
            line << QPointF(placeOf(moment).x(), line.back().y());
        line << placeOf(moment);
    }
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme().accent, 1));
    painter.drawPolyline(line);

    const auto dot = [&](std::size_t moment, double radius, const QPen& pen, const QColor& fill) {
        painter.setPen(pen);
        painter.setBrush(fill);
        painter.drawEllipse(placeOf(moment), radius, radius);
    };
    dot(points_.size() - 1, 2, Qt::NoPen, theme().accent);
    if (const auto picked = std::ranges::find(points_, pickedSerial_.value_or(-1), &Point::serial);
        picked != points_.end())
        dot(picked - points_.begin(), 3, QPen(theme().text, 1.5), theme().panel);
    if (const std::optional<QPointF>& at = pointer())
        dot(momentAt(*at), 3, Qt::NoPen, theme().text);
}

/// Paints the newest edit first, so that it keeps its label when labels would overlap.
void HistoryChart::paintEdits(QPainter& painter) const {
    const QFont font = uiFont(10);
    double taken = width();
    for (const EditEffect& effect : effects_ | std::views::reverse) {
        const double x = std::round(placeOf(effect.moment).x());
        painter.fillRect(QRectF(x, 1, 1, height() - 2), theme().strongLine);
        const QString change = formatChange(effect.beforeNs, effect.afterNs);
        const double length = QFontMetricsF(font).horizontalAdvance(change) + 6;
        const bool isOnLeft = x + length > taken;
        if (isOnLeft && &effect != &effects_.back()) {
            taken = std::min(taken, x);
            continue;
        }
        const double left = isOnLeft ? x - length : x;
        const bool isSignificant =
            std::abs(effect.afterNs - effect.beforeNs) >= leastSignificantChange * effect.beforeNs;
        const QColor verdict = effect.afterNs < effect.beforeNs ? theme().good : theme().error;
        drawLine(painter, QRectF(left + 4, 0, length, 12), change, font,
                 isSignificant ? verdict : theme().mutedText);
        if (const QRectF rest(left + length + 2, 0, taken - left - length - 6, 12); rest.width() > 40)
            drawLine(painter, rest, points_[effect.moment].edit, font, theme().mutedText);
        taken = left;
    }
}

void HistoryChart::pick(std::size_t moment) {
    pickedSerial_ = points_[moment].serial;
    update();
    emit momentChosen(points_[moment].serial);
}

void HistoryChart::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton && !isEmpty())
        pick(momentAt(event->position()));
}

void HistoryChart::keyPressEvent(QKeyEvent* event) {
    if (isEmpty() || (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right)) {
        Plot::keyPressEvent(event);
        return;
    }
    const auto picked =
        std::ranges::find(points_, pickedSerial_.value_or(-1), &Point::serial) - points_.begin();
    pick(std::clamp<std::ptrdiff_t>(picked + (event->key() == Qt::Key_Left ? -1 : 1), 0,
                                    std::ssize(points_) - 1));
}

} // namespace ty::ui
