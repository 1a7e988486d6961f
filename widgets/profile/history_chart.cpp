#include "widgets/profile/history_chart.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QKeyEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

/// On each side of an edit, about three seconds.
constexpr std::size_t momentsPerLevel = 15;

/// A smaller change is as likely to be the machine's doing as the edit's.
constexpr double leastTellingChange = 0.05;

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

double HistoryChart::levelOf(std::size_t first, std::size_t end) const {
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
        effects_.push_back({edit, levelOf(edit - std::min(edit - starts[at - 1], momentsPerLevel), edit),
                            levelOf(edit, std::min(starts[at + 1], edit + momentsPerLevel))});
    }
}

/// One stall must not flatten the rest, so the scale ends at twice the highest level. It spans at least half
/// of its top, so that noise looks as small as it is.
void HistoryChart::fitScale() {
    if (points_.empty())
        return;
    double levelNs = levelOf(0, points_.size());
    for (const Effect& effect : effects_)
        levelNs = std::max({levelNs, effect.beforeNs, effect.afterNs});
    const auto [least, most] = std::ranges::minmax_element(points_, {}, &Point::valueNs);
    highNs_ = std::max(std::min(most->valueNs(), 2 * levelNs), 1.0);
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

/// A mark draws the pointer to it, since moments may be less than a pixel apart.
std::size_t HistoryChart::momentAt(QPointF point) const {
    const std::size_t nearest =
        std::clamp<std::int64_t>(std::llround(momentAxis().valueAt(point.x())), 0, std::ssize(points_) - 1);
    const auto marked = std::ranges::find_if(effects_, [&](const Effect& effect) {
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
    const auto later = std::ranges::upper_bound(effects_, moment, {}, &Effect::moment);
    if (later != effects_.begin()) {
        const Effect& effect = *std::prev(later);
        text += "\nAfter “" + points_[effect.moment].edit +
                "”: " + toQt(formatDuration(effect.beforeNs) + " to " + formatDuration(effect.afterNs)) +
                ", " + formatChange(effect.beforeNs, effect.afterNs);
    }
    return text + "\nClick to see its run in the timeline";
}

void HistoryChart::paint(QPainter& painter) const {
    painter.fillRect(QRectF(0, height() - 1, width(), 1), hasFocus() ? theme().accent : theme().line);
    paintEdits(painter);

    // Each edit breaks the line into a step: nothing ran at the times between.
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

/// Newest first, so that where labels crowd, the latest edit has one.
void HistoryChart::paintEdits(QPainter& painter) const {
    const QFont font = uiFont(10);
    double taken = width();
    for (const Effect& effect : effects_ | std::views::reverse) {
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
        const bool tells = std::abs(effect.afterNs - effect.beforeNs) >= leastTellingChange * effect.beforeNs;
        const QColor verdict = effect.afterNs < effect.beforeNs ? theme().good : theme().error;
        drawLine(painter, QRectF(left + 4, 0, length, 12), change, font, tells ? verdict : theme().mutedText);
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
