#include "widgets/profile/timeline_panel.h"

#include "engine/core/text.h"
#include "widgets/charts/theme.h"
#include "widgets/profile/profile_panel.h"

#include <QMouseEvent>
#include <QToolTip>
#include <cmath>

namespace ty::ui {

TimelinePanel::TimelinePanel(const Document& document, const LiveRun& live)
    : document_(document), live_(live) {
    setMinimumHeight(68);
    setAccessibleName("Timeline");
    connect(&live, &LiveRun::updated, this, qOverload<>(&QWidget::update));
    connect(&document, &Document::selectionChanged, this, qOverload<>(&QWidget::update));
}

QRectF TimelinePanel::band() const { return {14, 28, width() - 28.0, 32}; }

TimelinePanel::Strip TimelinePanel::strip() const {
    const LiveResults& results = live_.results();
    Strip strip;
    if (!results.capture)
        return strip;
    for (const StepTime& taken : results.capture->path.steps) {
        const StepProfile& step = results.profile.steps.at(taken.step);
        if (step.time.count == 0)
            return {}; // A strip with a step missing would show too short a run.
        const double durationNs = step.time.medianNs * static_cast<double>(taken.calls);
        strip.spans.push_back({&step, QRectF(strip.totalNs, 0, durationNs, 1)});
        strip.totalNs += durationNs;
    }
    const QTransform toBand = QTransform::fromTranslate(band().left(), band().top())
                                  .scale(band().width() / std::max(strip.totalNs, 1.0), band().height());
    for (Span& span : strip.spans)
        span.box = toBand.mapRect(span.box);
    return strip;
}

const StepProfile* TimelinePanel::stepAt(QPointF point) const {
    const std::vector<Span> spans = strip().spans;
    const auto found =
        std::ranges::find_if(spans, [&](const Span& span) { return span.box.contains(point); });
    return found == spans.end() ? nullptr : found->step;
}

void TimelinePanel::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const Strip shown = strip();
    if (shown.totalNs <= 0) {
        drawHint(painter, rect(), whyNoTimings(document_, live_));
        return;
    }
    painter.setRenderHint(QPainter::Antialiasing);
    paintAxis(painter, shown.totalNs);
    for (const Span& span : shown.spans)
        paintSpan(painter, span);
}

void TimelinePanel::paintAxis(QPainter& painter, double totalNs) const {
    const QString total = toQt(formatDuration(totalNs)) + " in medians, on this sample's path";
    const QRectF row(band().left(), 8, band().width(), 16);
    drawLine(painter, row, total, uiFont(11), theme().mutedText, Qt::AlignRight);
    const double end = row.right() - painter.fontMetrics().horizontalAdvance(total) - 60;

    // The smallest of 1, 2 and 5 times a power of ten that leaves room for a label.
    const double leastNs = totalNs * 90 / band().width();
    const double power = std::pow(10, std::floor(std::log10(leastNs)));
    double tickNs = 10 * power;
    for (const double multiple : {5, 2, 1})
        tickNs = multiple * power >= leastNs ? multiple * power : tickNs;
    const double pitch = tickNs / totalNs * band().width();
    for (int tick = 0; row.left() + tick * pitch < end; ++tick) {
        const double x = row.left() + tick * pitch;
        painter.fillRect(QRectF(x, 11, 1, 14), theme().line);
        drawLine(painter, QRectF(x + 4, 8, 70, 16), tick == 0 ? "0" : toQt(formatDuration(tick * tickNs)),
                 uiFont(11), theme().faintText);
    }
}

void TimelinePanel::paintSpan(QPainter& painter, const Span& span) const {
    const StepInfo& info = span.step->info;
    const Operator* definition = document_.operatorOf(info.nodes.front());
    const bool isReorder = info.kind == "reorder";
    const bool isSelected = std::ranges::any_of(
        info.nodes, [this](NodeId id) { return document_.selection().nodes.contains(id); });
    const QRectF box = span.box.adjusted(0, 0, span.box.width() > 3 ? -1.5 : 0, 0);
    painter.setPen(isSelected ? QPen(theme().text, 1.5) : QPen(Qt::NoPen));
    painter.setBrush(isReorder || !definition ? mix(theme().heat, theme().panel, 0.2)
                                              : theme().of(definition->category));
    painter.drawRoundedRect(box, 3, 3);

    // The longest name that fits whole. A few letters of one would say nothing.
    const QFont font = uiFont(12, QFont::Medium);
    const std::string kind = isReorder || !definition ? info.kind : definition->namePrefix;
    const std::string mark = info.isBackward() ? "∇ " : "";
    for (const std::string& name :
         {info.shortTitle(), isReorder ? kind : mark + info.nodeNames.front(), mark + kind}) {
        if (QFontMetricsF(font).horizontalAdvance(toQt(name)) + 6 < box.width()) {
            drawLine(painter, box, toQt(name), font, theme().field, Qt::AlignHCenter);
            return;
        }
    }
}

void TimelinePanel::mousePressEvent(QMouseEvent* event) {
    if (const StepProfile* step = stepAt(event->position()))
        emit nodesChosen({step->info.nodes.front()});
}

bool TimelinePanel::event(QEvent* event) {
    const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr;
    const StepProfile* step = help ? stepAt(help->pos()) : nullptr;
    if (!step)
        return QWidget::event(event);
    QToolTip::showText(
        help->globalPos(),
        plainToolTip(toQt(step->info.title() + "\n" + formatDuration(step->time.medianNs) + " a call")),
        this);
    return true;
}

} // namespace ty::ui
