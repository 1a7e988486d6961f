#include "widgets/profile/size_chart.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

constexpr double paddingStripHeight = 34;
constexpr double leastDragPixels = 4;

QPen medianPen() { return {theme().accent, 2, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin}; }
QPen tailPen() { return {theme().text, 1.2, Qt::DashLine}; }

QColor withAlpha(QColor colour, float alpha) {
    colour.setAlphaF(alpha);
    return colour;
}

void drawPaddingBox(QPainter& painter, const QRectF& box) {
    painter.fillRect(box, mix(theme().panel, theme().heat, 0.25));
    painter.fillRect(box, QBrush(theme().heat, Qt::BDiagPattern));
    painter.fillRect(QRectF(box.topLeft(), QSizeF(box.width(), 1)), theme().heat);
}

} // namespace

SizeChart::SizeChart() {
    setObjectName("sizeChart");
    setAccessibleName("Latency against size");
    setFocusPolicy(Qt::StrongFocus);
    setMinimumHeight(130);
}

void SizeChart::setContent(Content content) {
    content_ = std::move(content);
    double medianNs = 1;
    double tailNs = 1;
    hasPadding_ = false;
    for (const SizePlot::Bin& bin : content_.plot.bins) {
        medianNs = std::max(medianNs, bin.latency.medianNs);
        tailNs = std::max(tailNs, bin.latency.p99Ns);
        hasPadding_ = hasPadding_ || bin.padding.padded > 0;
    }
    // Stalls are cut off, or they would flatten the rest. The scale rests while it fits, so that it can be
    // read.
    const double neededNs = std::clamp(tailNs, medianNs, 2 * medianNs);
    if (topNs_ < neededNs || topNs_ > 1.8 * neededNs)
        topNs_ = 1.15 * neededNs;
    setCursor(content_.offersRanges ? Qt::CrossCursor : Qt::ArrowCursor);
    redraw();
}

QRectF SizeChart::wholeArea() const { return QRectF(rect()).adjusted(54, 24, -2, -33); }

QRectF SizeChart::latencyArea() const {
    return wholeArea().adjusted(0, 0, 0, hasPadding_ ? -paddingStripHeight - 10 : 0);
}

QRectF SizeChart::paddingArea() const {
    return wholeArea().adjusted(0, wholeArea().height() - paddingStripHeight, 0, 0);
}

PlotAxis SizeChart::sizeAxis() const {
    const double low = isEmpty() ? 0 : content_.plot.columns.front().size;
    const double high = isEmpty() ? 0 : content_.plot.columns.back().size;
    const double margin = high > low ? (high - low) * 0.04 : std::max(high / 2, 1.0);
    return {low - margin, high + margin, wholeArea().left(), wholeArea().right()};
}

PlotAxis SizeChart::latencyAxis() const { return {0, topNs_, latencyArea().bottom(), latencyArea().top()}; }

/// The range shrinks to the sizes that occur in it. Empty if there are none.
std::optional<SizeRange> SizeChart::rangeOf(const Drag& drag) const {
    if (std::abs(drag.toX - drag.fromX) < leastDragPixels)
        return std::nullopt;
    const SizeRange dragged{content_.axis, sizeAxis().valueAt(std::min(drag.fromX, drag.toX)),
                            sizeAxis().valueAt(std::max(drag.fromX, drag.toX))};
    std::optional<SizeRange> range;
    for (const SizePlot::Column& column : content_.plot.columns) {
        if (dragged.contains(column.size))
            range = SizeRange{content_.axis, range ? range->low : column.size, column.size};
    }
    return range;
}

QString SizeChart::readingAt(QPointF point) const {
    if (isEmpty() || !wholeArea().contains(point))
        return {};
    const SizePlot::Column& column =
        content_.plot.columns[content_.plot.columnNear(sizeAxis().valueAt(point.x()))];
    QStringList lines{toQt(SizeRange{content_.axis, column.size, column.size}.title())};
    lines << (column.latency.count == 0
                  ? "Not yet measured"
                  : toQt(std::format("Median {}, p99 {}, over {}", formatDuration(column.latency.medianNs),
                                     formatDuration(column.latency.p99Ns),
                                     formatCount(column.latency.count, "run"))));
    if (column.padding.padded > 0)
        lines << formatPercent(column.padding.share()) + " of it is padding";
    return lines.join('\n');
}

void SizeChart::paint(QPainter& painter) const {
    paintRange(painter);
    paintAxes(painter);
    if (hasPadding_)
        paintPadding(painter);
    painter.setRenderHint(QPainter::Antialiasing);
    paintRuns(painter);
    paintLines(painter);
    paintMarks(painter);
    paintLegend(painter);
}

void SizeChart::paintAxes(QPainter& painter) const {
    const QRectF area = wholeArea();
    drawLeftAxis(painter, latencyArea(), latencyAxis(), [](double ns) { return formatTick(ns / 1e9, "s"); });
    drawBottomAxis(painter, area, sizeAxis(), [](double size) {
        if (size < 0 || std::abs(size - std::round(size)) > 1e-6)
            return QString();
        return size < 1e5 ? toQt(formatRunSize(size)) : formatTick(size, "");
    });
    drawLine(painter, QRectF(area.left(), area.bottom() + 16, area.width(), 16), toQt(content_.axis.title()),
             uiFont(12), theme().mutedText, Qt::AlignHCenter);
}

void SizeChart::paintRange(QPainter& painter) const {
    const std::optional<SizeRange> range = shownRange();
    if (!range)
        return;
    const Drag ends = drag_.value_or(Drag{xOf(range->low) - 3, xOf(range->high) + 3});
    QRectF band = wholeArea();
    band.setLeft(std::max(band.left(), std::min(ends.fromX, ends.toX)));
    band.setRight(std::min(band.right(), std::max(ends.fromX, ends.toX)));
    painter.fillRect(band, mix(theme().panel, theme().accent, 0.14));
    for (const double x : {band.left(), band.right() - 1})
        painter.fillRect(QRectF(std::round(x), band.top(), 1, band.height()), theme().accent);
}

/// A run beyond the top of the scale is an arrowhead there.
void SizeChart::paintRuns(QPainter& painter) const {
    const std::optional<SizeRange> range = shownRange();
    const PlotAxis axis = latencyAxis();
    painter.setPen(Qt::NoPen);
    for (const SizePlot::Column& column : content_.plot.columns) {
        const bool isLeftOut = range && !range->contains(column.size);
        painter.setBrush(isLeftOut ? withAlpha(theme().faintText, 0.5F) : withAlpha(theme().accent, 0.5F));
        const double x = xOf(column.size);
        for (const std::int64_t latencyNs : column.runsNs) {
            const double y = axis.pixelOf(static_cast<double>(latencyNs));
            if (y >= axis.highPixel)
                painter.drawEllipse(QPointF(x, y), 2, 2);
            else
                painter.drawPolygon(QPolygonF{
                    {x, axis.highPixel - 2}, {x - 3, axis.highPixel + 3}, {x + 3, axis.highPixel + 3}});
        }
    }
}

void SizeChart::paintLines(QPainter& painter) const {
    const PlotAxis axis = latencyAxis();
    for (const auto& [figure, pen] :
         {std::pair(&Summary::p99Ns, tailPen()), {&Summary::medianNs, medianPen()}}) {
        QPolygonF line;
        for (const SizePlot::Bin& bin : content_.plot.bins) {
            if (bin.latency.*figure > 0)
                line << QPointF(xOf(bin.middle), axis.pixelOf(std::min(bin.latency.*figure, topNs_)));
        }
        if (line.size() == 1)
            line = QPolygonF{line[0] - QPointF(16, 0), line[0] + QPointF(16, 0)};
        painter.setPen(pen);
        painter.drawPolyline(line);
    }
}

void SizeChart::paintPadding(QPainter& painter) const {
    const QRectF strip = paddingArea();
    const std::vector<SizePlot::Bin>& bins = content_.plot.bins;
    double reach = 9;
    for (std::size_t bin = 1; bin < bins.size(); ++bin)
        reach = std::clamp((xOf(bins[bin].low) - xOf(bins[bin - 1].high)) / 2 - 1, 1.0, reach);
    painter.fillRect(QRectF(strip.left(), strip.bottom(), strip.width(), 1), theme().line);
    const double most =
        std::ranges::max(bins | std::views::transform([](const auto& bin) { return bin.padding.share(); }));
    const double topShare = most > 0.5 ? 1 : 0.5;
    for (const SizePlot::Bin& bin : bins) {
        if (bin.padding.padded > 0)
            drawPaddingBox(
                painter,
                QRectF(QPointF(std::round(xOf(bin.low) - reach),
                               std::floor(strip.bottom() - strip.height() * bin.padding.share() / topShare)),
                       QPointF(std::round(xOf(bin.high) + reach), strip.bottom())));
    }
    drawLine(painter, QRectF(0, strip.top() - 3, strip.left() - 6, 14), formatPercent(topShare), uiFont(11),
             theme().faintText, Qt::AlignRight);
    drawLine(painter, QRectF(0, strip.bottom() - 14, strip.left() - 6, 14), "padding", uiFont(11),
             theme().faintText, Qt::AlignRight);
}

/// Marks the size under the pointer, and that of the sample on the canvas.
void SizeChart::paintMarks(QPainter& painter) const {
    const QRectF area = wholeArea();
    if (const std::optional<QPointF>& point = pointer(); point && !drag_ && area.contains(*point)) {
        const double size =
            content_.plot.columns[content_.plot.columnNear(sizeAxis().valueAt(point->x()))].size;
        painter.fillRect(QRectF(std::round(xOf(size)), area.top(), 1, area.height()), theme().strongLine);
    }
    if (!content_.shownSize)
        return;
    const QPointF tip(xOf(*content_.shownSize), latencyArea().bottom() - 6);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().good);
    painter.drawPolygon(QPolygonF{tip, tip + QPointF(-4, 6), tip + QPointF(4, 6)});
}

void SizeChart::paintLegend(QPainter& painter) const {
    constexpr double y = 10;
    double x = 0;
    const auto write = [&](double markWidth, const QString& text, const QColor& colour) {
        x += markWidth + 5;
        drawLine(painter, QRectF(x, 0, std::max(width() - x, 0.0), 2 * y), text, uiFont(12), colour);
        x += QFontMetricsF(uiFont(12)).horizontalAdvance(text) + 12;
    };
    painter.setPen(Qt::NoPen);
    painter.setBrush(withAlpha(theme().accent, 0.6F));
    painter.drawEllipse(QPointF(x + 3, y), 2.2, 2.2);
    write(5, "run", theme().mutedText);
    for (const auto& [name, pen] : {std::pair("median", medianPen()), {"p99", tailPen()}}) {
        painter.setPen(pen);
        painter.drawLine(QPointF(x, y), QPointF(x + 14, y));
        write(14, name, theme().mutedText);
    }
    if (content_.shownSize) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme().good);
        painter.drawPolygon(QPolygonF{{x + 4, y - 3}, {x, y + 3}, {x + 8, y + 3}});
        write(8, "shown", theme().mutedText);
    }
    const QString tip = "Drag to choose sizes";
    if (content_.offersRanges && x + QFontMetricsF(uiFont(12)).horizontalAdvance(tip) < width())
        drawLine(painter, QRectF(x, 0, width() - x, 2 * y), tip, uiFont(12), theme().faintText,
                 Qt::AlignRight);
}

void SizeChart::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton && content_.offersRanges)
        drag_ = Drag{event->position().x(), event->position().x()};
}

void SizeChart::mouseMoveEvent(QMouseEvent* event) {
    if (drag_)
        drag_->toX = event->position().x();
    Plot::mouseMoveEvent(event);
}

/// A click without a drag chooses all sizes again.
void SizeChart::mouseReleaseEvent(QMouseEvent* event) {
    if (const std::optional<Drag> drag = std::exchange(drag_, std::nullopt))
        emit rangeChosen(rangeOf({drag->fromX, event->position().x()}));
    update();
}

void SizeChart::keyPressEvent(QKeyEvent* event) {
    const std::vector<SizePlot::Column>& columns = content_.plot.columns;
    const bool isArrow = event->key() == Qt::Key_Left || event->key() == Qt::Key_Right;
    if (event->key() == Qt::Key_Escape && (content_.range || drag_)) {
        drag_.reset();
        emit rangeChosen(std::nullopt);
        return update();
    }
    if (!isArrow || !content_.offersRanges || isEmpty())
        return Plot::keyPressEvent(event);
    const bool goesUp = event->key() == Qt::Key_Right;
    const auto beside = [&](double size) {
        const std::size_t column = content_.plot.columnNear(size);
        return columns[goesUp ? std::min(column + 1, columns.size() - 1)
                              : std::max<std::size_t>(column, 1) - 1]
            .size;
    };
    const double end = goesUp ? columns.front().size : columns.back().size;
    const double next = content_.range ? beside(goesUp ? content_.range->high : content_.range->low) : end;
    SizeRange range{content_.axis, next, next};
    if (content_.range && event->modifiers().testFlag(Qt::ShiftModifier))
        range = {content_.axis, std::min(content_.range->low, next), std::max(content_.range->high, next)};
    emit rangeChosen(range);
}

} // namespace ty::ui
