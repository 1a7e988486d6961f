#include "widgets/profile/memory_chart.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {

MemoryChart::MemoryChart(const Profile& profile, const MemoryUse& use) : profile_(profile), use_(use) {
    setObjectName("liveBytes");
    setAccessibleName("Live bytes");
    setFocusPolicy(Qt::StrongFocus);
    setMinimumHeight(70);
}

void MemoryChart::setMarks(std::size_t listed, std::vector<bool> selected) {
    listed_ = listed;
    selected_ = std::move(selected);
    const double peakBytes = isEmpty() ? 0 : static_cast<double>(use_.liveBytes[use_.peak()]);
    topBytes_ = std::max(peakBytes, 1.0);
    redraw();
}

QRectF MemoryChart::area() const { return QRectF(rect()).adjusted(52, 17, -1, -17); }

PlotAxis MemoryChart::positionAxis() const {
    return {0, static_cast<double>(use_.steps.size()), area().left(), area().right()};
}

PlotAxis MemoryChart::byteAxis() const { return {0, topBytes_, area().bottom(), area().top()}; }

/// The bar is aligned to whole pixels, and is at least one pixel wide.
QRectF MemoryChart::columnOf(std::size_t position) const {
    const PlotAxis axis = positionAxis();
    const double left = std::floor(axis.pixelOf(static_cast<double>(position)));
    const double pitch = std::floor(axis.pixelOf(static_cast<double>(position + 1))) - left;
    const double top = std::floor(byteAxis().pixelOf(static_cast<double>(use_.liveBytes.at(position))));
    const bool hasGaps = area().width() >= 5 * static_cast<double>(use_.steps.size());
    return {left, top, std::max(pitch - (hasGaps ? 1 : 0), 1.0), area().bottom() - top};
}

std::optional<std::size_t> MemoryChart::positionAt(QPointF point) const {
    if (isEmpty() || point.x() < area().left() || point.x() >= area().right())
        return std::nullopt;
    const auto at = [this](double x) {
        return use_.liveBytes.begin() +
               std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(positionAxis().valueAt(x)), 0,
                                          std::ssize(use_.steps) - 1);
    };
    return std::max_element(at(point.x()), at(point.x() + 1) + 1) - use_.liveBytes.begin();
}

QString MemoryChart::readingAt(QPointF point) const {
    const std::optional<std::size_t> position = positionAt(point);
    if (!position)
        return {};
    const StepInfo& step = profile_.steps[use_.steps[*position]].info;
    const auto bytes = [](std::int64_t count) { return formatQuantity(static_cast<double>(count), "B"); };
    std::string text = std::format("{}\n{} alive, in {}", step.title(), bytes(use_.liveBytes[*position]),
                                   formatCount(std::ssize(use_.aliveAt(*position)), "result"));
    if (step.weightBytes > 0)
        text += std::format("\nIt also reads {} of weights", bytes(step.weightBytes));
    if (step.scratchpadBytes > 0)
        text += std::format("\nIt needs {} of scratchpad", bytes(step.scratchpadBytes));
    return toQt(text);
}

void MemoryChart::paint(QPainter& painter) const {
    drawLeftAxis(painter, area(), byteAxis(), [](double bytes) { return formatTick(bytes, "B"); });
    const auto band = [&](std::size_t position, const QColor& colour) {
        const QRectF column = columnOf(position);
        painter.fillRect(QRectF(column.left(), area().top(), column.width(), area().height()), colour);
    };
    if (const std::optional<std::size_t> hovered =
            pointer() ? positionAt(pointer().value_or(QPointF())) : std::nullopt)
        band(*hovered, theme().line);
    band(listed_, theme().selection);
    paintColumns(painter);
    const QRectF foot(area().left(), area().bottom() + 3, area().width(), 14);
    drawLine(painter, foot, "first step", uiFont(11), theme().faintText);
    drawLine(painter, foot, toQt("step " + formatCount(std::ssize(use_.steps))), uiFont(11),
             theme().faintText, Qt::AlignRight);
    paintPeak(painter);
}

void MemoryChart::paintColumns(QPainter& painter) const {
    const QColor forward = mix(theme().panel, theme().accent, 0.5);
    const QColor backward = mix(theme().panel, theme().of(Category::Control), 0.55);
    std::optional<std::size_t> backwardStart;
    for (std::size_t position = 0; position < use_.steps.size(); ++position) {
        const bool isBackward = profile_.steps[use_.steps[position]].info.isBackward();
        painter.fillRect(columnOf(position), isBackward ? backward : forward);
        if (isBackward && !backwardStart)
            backwardStart = position;
    }
    for (std::size_t position = 0; position < selected_.size(); ++position) {
        if (!selected_[position])
            continue;
        const QRectF column = columnOf(position);
        painter.fillRect(column, theme().accent);
        painter.fillRect(QRectF(column.left(), area().bottom() + 1, column.width(), 2), theme().text);
    }
    if (const double x = backwardStart ? columnOf(*backwardStart).left() : 0;
        x > area().left() + 56 && x < area().right() - 130)
        drawLine(painter, QRectF(x, area().bottom() + 3, 80, 14), "∇ backward", uiFont(11),
                 theme().faintText);
}

void MemoryChart::paintPeak(QPainter& painter) const {
    const std::size_t peak = use_.peak();
    const QRectF column = columnOf(peak);
    const QPointF tip(column.center().x(), column.top() - 2);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().heat);
    painter.drawPolygon(QPolygonF{tip, tip + QPointF(-4.5, -8), tip + QPointF(4.5, -8)});
    const bool isOnLeft = tip.x() > area().right() - 110;
    drawLine(painter, QRectF(tip.x() + (isOnLeft ? -108 : 8), tip.y() - 13, 100, 15),
             toQt("peak " + formatQuantity(static_cast<double>(use_.liveBytes[peak]), "B")), uiFont(11),
             theme().heat, isOnLeft ? Qt::AlignRight : Qt::AlignLeft);
}

void MemoryChart::mousePressEvent(QMouseEvent* event) {
    if (const std::optional<std::size_t> position = positionAt(event->position());
        position && event->button() == Qt::LeftButton)
        emit positionChosen(*position);
}

void MemoryChart::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Left && !isEmpty())
        emit positionChosen(listed_ - std::min<std::size_t>(listed_, 1));
    else if (event->key() == Qt::Key_Right && !isEmpty())
        emit positionChosen(std::min(listed_ + 1, use_.steps.size() - 1));
    else
        Plot::keyPressEvent(event);
}

} // namespace ty::ui
