#include "widgets/profile/timeline_strip.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/profile/span_painter.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

constexpr double zoomPerNotch = 1.4;
constexpr double timeAxisHeight = 16;
constexpr int moduleRowHeight = 16;
constexpr int leastStripHeight = 46;

/// The zoom limit. Reading the clock takes about this long, so finer detail would be meaningless.
constexpr double shortestWindowNs = 100;

double usualNsOf(const Summary& usual, const StepTime& time) {
    return usual.medianNs * static_cast<double>(time.calls);
}

/// Whether the step took longer per call than both 1.5 times its median and its 90th percentile.
bool isUnusuallySlow(const Summary& usual, const StepTime& time) {
    return usual.count > 0 &&
           static_cast<double>(time.durationNs) >
               std::max(1.5 * usual.medianNs, usual.p90Ns) * static_cast<double>(time.calls);
}

} // namespace

TimelineStrip::TimelineStrip(ContextOf contextOf) : contextOf_(std::move(contextOf)) {
    setObjectName("timeline");
    setAccessibleName("Timeline");
    setFocusPolicy(Qt::StrongFocus);
    setMinimumHeight(leastStripHeight);
}

void TimelineStrip::setRun(const TimedRun& run, SharedSteps steps) {
    steps_ = std::move(steps);
    spans_ = steps_ ? RunSpans(run, steps_->size()) : RunSpans();
    redraw();
}

void TimelineStrip::showModules(bool shows) {
    showsModules_ = shows;
    setMinimumHeight(leastStripHeight + (shows ? moduleRowHeight / 2 : 0));
}

QRectF TimelineStrip::band() const {
    const double top = timeAxisHeight + (showsModules_ ? moduleRowHeight : 0);
    return {0, top, width() - 1.0, std::min(height() - top - 5, 56.0)};
}

/// The zoomed range is clamped to this run, since it may have been chosen on a longer run.
PlotAxis TimelineStrip::axis() const {
    const Window window = zoomed_.value_or(Window{0, spans_.totalNs()});
    const double lengthNs = std::min(window.lengthNs, spans_.totalNs());
    const double startNs = std::clamp(window.startNs, 0.0, spans_.totalNs() - lengthNs);
    return {startNs, startNs + lengthNs, band().left(), band().right()};
}

QRectF TimelineStrip::boxOf(std::size_t position) const {
    return {QPointF(axis().pixelOf(spans_.startNs(position)), band().top()),
            QPointF(axis().pixelOf(spans_.startNs(position + 1)), band().bottom())};
}

std::optional<RunSpans::Span> TimelineStrip::spanAt(QPointF point) const {
    for (const RunSpans::Span& span : spans_.spansOn(axis())) {
        if (point.y() >= band().top() && point.x() >= span.left && point.x() < span.right)
            return span;
    }
    return std::nullopt;
}

QString TimelineStrip::readingOf(std::size_t position) const {
    const StepTime& time = spans_.at(position);
    const auto durationNs = static_cast<double>(time.durationNs);
    std::string text =
        std::format("{}\n{} in this run", stepAt(position).title(), formatDuration(durationNs));
    if (time.calls > 1)
        text += std::format(", for {} added up", formatCount(time.calls, "call"));
    if (const double usualNs = usualNsOf(contextAt(position).usual, time); usualNs > 0)
        text += std::format("\n{:.2f} times the {} that its median gives", durationNs / usualNs,
                            formatDuration(usualNs));
    else
        text += "\nThe plan that runs now has no median for it";
    const QString module = contextAt(position).module;
    return toQt(text + "\n" + stepAt(position).kind + " · " + stepAt(position).impl) +
           (module.isEmpty() ? "" : "\nIn " + module);
}

QString TimelineStrip::readingAt(QPointF point) const {
    if (point.y() < band().top())
        return "The wheel zooms, a drag pans, and a double click fits the run";
    const std::optional<RunSpans::Span> span = spanAt(point);
    if (!span)
        return toQt(formatDuration(spans_.totalNs() - spans_.startNs(spans_.size())) +
                    " outside the steps: before the first, between sections or after the last");
    if (!span->isMerged())
        return readingOf(span->first);
    return toQt(std::format("{}, {} together. Zoom in to separate them. The longest:\n",
                            formatCount(static_cast<std::int64_t>(span->end - span->first), "step"),
                            formatDuration(spans_.startNs(span->end) - spans_.startNs(span->first)))) +
           readingOf(span->longest);
}

void TimelineStrip::paint(QPainter& painter) const {
    paintAxis(painter);
    paintTimeOutsideSteps(painter);
    if (showsModules_)
        paintModules(painter);
    const PlotAxis shown = axis();
    const std::optional<QPointF>& at = pointer();
    for (const RunSpans::Span& span : spans_.spansOn(shown)) {
        const StepTime& time = spans_.at(span.longest);
        const Context context = contextAt(span.longest);
        // The box is clipped to just beyond the widget's edges, so that its label stays in view at any zoom.
        const double gap = span.right - span.left > 3 ? 1 : 0;
        SpanStyle style{.box = QRectF(QPointF(std::max(span.left, -4.0), band().top()),
                                      QPointF(std::min(span.right - gap, width() + 4.0), band().bottom())),
                        .colour = context.colour,
                        .calls = time.calls,
                        .isMerged = span.isMerged(),
                        .isSelected = context.isSelected,
                        .isHovered =
                            at && at->y() >= band().top() && at->x() >= span.left && at->x() < span.right};
        for (std::size_t position = span.first; span.isMerged() && position < span.end; ++position)
            style.isSelected = style.isSelected || contextAt(position).isSelected;
        if (!span.isMerged() && !context.hasMixedSizes && isUnusuallySlow(context.usual, time))
            style.overrunFromX = shown.pixelOf(spans_.startNs(span.first) + usualNsOf(context.usual, time));
        paintSpan(painter, stepAt(span.longest), style);
    }
}

void TimelineStrip::paintAxis(QPainter& painter) const {
    constexpr double labelWidth = 84;
    const PlotAxis shown = axis();
    for (const double tickNs : shown.ticks(labelWidth)) {
        const double x = std::round(shown.pixelOf(tickNs));
        painter.fillRect(QRectF(x, 2, 1, timeAxisHeight - 4), theme().strongLine);
        if (x + 40 < width())
            drawLine(painter, QRectF(x + 4, 0, labelWidth, 14), formatTick(tickNs / 1e9, "s"), uiFont(11),
                     theme().faintText);
    }
}

/// A label that does not fit whole is cut to its last word, which is a layer's number.
void TimelineStrip::paintModules(QPainter& painter) const {
    const std::vector<RunSpans::Span> spans = spans_.spansOn(axis());
    const QFont font = uiFont(11);
    for (auto first = spans.begin(); first != spans.end();) {
        const QString module = contextAt(first->longest).module;
        const auto end = std::find_if(first, spans.end(), [&](const RunSpans::Span& span) {
            return contextAt(span.longest).module != module;
        });
        const QRectF box(QPointF(std::max(std::exchange(first, end)->left, 0.0), timeAxisHeight),
                         QPointF(std::min(std::prev(end)->right, band().right()) - 1, band().top() - 2));
        if (module.isEmpty() || box.width() < 1)
            continue;
        painter.fillRect(box, theme().control);
        for (const QString& label : {module, module.section(' ', -1)}) {
            if (QFontMetricsF(font).horizontalAdvance(label) <= box.width()) {
                drawLine(painter, box, label, font, theme().mutedText, Qt::AlignHCenter);
                break;
            }
        }
    }
}

/// Paints the time spent outside steps as an empty box at the end, since it is not known when it was spent.
void TimelineStrip::paintTimeOutsideSteps(QPainter& painter) const {
    const double left = std::max(axis().pixelOf(spans_.startNs(spans_.size())), -4.0);
    const QRectF box(QPointF(left, band().top()), band().bottomRight() - QPointF(0, 1));
    if (box.width() < 2)
        return;
    painter.setPen(QPen(theme().strongLine, 1, Qt::DotLine));
    painter.drawRect(box);
    if (box.width() > 90)
        drawLine(painter, box, "outside steps", uiFont(12), theme().faintText, Qt::AlignHCenter);
}

void TimelineStrip::fit() { showWindow({0, spans_.totalNs()}); }

void TimelineStrip::showWindow(Window window) {
    zoomed_ = window.lengthNs < spans_.totalNs() ? std::optional(window) : std::nullopt;
    emit zoomChanged();
    redraw();
}

void TimelineStrip::zoomAbout(double x, double factor) {
    const PlotAxis shown = axis();
    const double lengthNs = std::max((shown.high - shown.low) / factor, shortestWindowNs);
    showWindow({shown.valueAt(x) - lengthNs * (x - band().left()) / band().width(), lengthNs});
}

void TimelineStrip::panBy(double pixels) {
    const PlotAxis shown = axis();
    if (isZoomed())
        showWindow({shown.valueAt(band().left() + pixels), shown.high - shown.low});
}

void TimelineStrip::reveal(std::size_t position) {
    if (const QRectF box = boxOf(position);
        box.right() < band().left() + 4 || box.left() > band().right() - 4)
        panBy(box.center().x() - band().center().x());
}

void TimelineStrip::revealSelection() {
    update();
    std::optional<std::size_t> first;
    for (std::size_t position = 0; isZoomed() && position < spans_.size(); ++position) {
        if (!contextAt(position).isSelected)
            continue;
        if (boxOf(position).intersects(band()))
            return;
        first = first.value_or(position);
    }
    if (first)
        reveal(*first);
}

void TimelineStrip::chooseAt(std::size_t position) {
    chosenStep_ = spans_.at(position).step;
    reveal(position);
    emit nodeChosen(stepAt(position).nodes.front());
}

void TimelineStrip::chooseNeighbour(int direction) {
    const auto count = static_cast<std::int64_t>(spans_.size());
    std::optional<std::int64_t> current;
    for (std::int64_t position = 0; position < count; ++position) {
        if (contextAt(position).isSelected && (!current || spans_.at(position).step == chosenStep_))
            current = position;
    }
    const std::int64_t start = direction > 0 ? 0 : count - 1;
    chooseAt(std::clamp<std::int64_t>(current ? *current + direction : start, 0, count - 1));
}

void TimelineStrip::wheelEvent(QWheelEvent* event) {
    const QPointF notches = QPointF(event->angleDelta()) / QWheelEvent::DefaultDeltasPerStep;
    if (isEmpty())
        return;
    if (event->modifiers().testFlag(Qt::ShiftModifier) || std::abs(notches.x()) > std::abs(notches.y()))
        panBy(-(notches.x() + notches.y()) * band().width() / 10);
    else
        zoomAbout(event->position().x(), std::pow(zoomPerNotch, notches.y()));
}

void TimelineStrip::mousePressEvent(QMouseEvent* event) {
    if (!isEmpty() && event->button() != Qt::RightButton)
        drag_ = {event->position().x(), axis().low};
}

void TimelineStrip::mouseMoveEvent(QMouseEvent* event) {
    Plot::mouseMoveEvent(event);
    if (!drag_)
        return;
    const double moved = event->position().x() - drag_->fromX;
    drag_->hasMoved = drag_->hasMoved || std::abs(moved) >= QApplication::startDragDistance() / 2.0;
    if (drag_->hasMoved && isZoomed()) {
        panBy(axis().pixelOf(drag_->fromStartNs) - band().left() - moved);
        setCursor(Qt::ClosedHandCursor);
    }
}

void TimelineStrip::mouseReleaseEvent(QMouseEvent* event) {
    unsetCursor();
    const std::optional<Drag> drag = std::exchange(drag_, std::nullopt);
    if (!drag || drag->hasMoved || event->button() != Qt::LeftButton)
        return;
    if (const std::optional<RunSpans::Span> span = spanAt(event->position()))
        chooseAt(span->longest);
}

void TimelineStrip::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    drag_.reset();
    fit();
}

void TimelineStrip::keyPressEvent(QKeyEvent* event) {
    const int direction = event->key() == Qt::Key_Left ? -1 : 1;
    const std::optional<QPointF>& at = pointer();
    const double pivot = at ? at->x() : band().center().x();
    switch (isEmpty() ? Qt::Key_unknown : event->key()) {
    case Qt::Key_Left:
    case Qt::Key_Right:
        if (event->modifiers().testFlag(Qt::ShiftModifier))
            panBy(direction * band().width() / 4);
        else
            chooseNeighbour(direction);
        break;
    case Qt::Key_Up:
    case Qt::Key_Plus:
    case Qt::Key_Equal: zoomAbout(pivot, zoomPerNotch); break;
    case Qt::Key_Down:
    case Qt::Key_Minus: zoomAbout(pivot, 1 / zoomPerNotch); break;
    case Qt::Key_0:
    case Qt::Key_Home: fit(); break;
    default: Plot::keyPressEvent(event);
    }
}

} // namespace ty::ui
