#include "widgets/charts/histogram.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {

Histogram::Histogram(Heights heights, bool hasAxes) : heights_(heights), hasAxes_(hasAxes) {
    setMouseTracking(true);
    setMinimumHeight(28);
    setAccessibleName("Histogram");
}

void Histogram::setBins(Bins bins) {
    bins_ = std::move(bins);
    update();
}

void Histogram::setHeights(Heights heights) {
    heights_ = heights;
    update();
}

QString Histogram::reading() const {
    if (hovered_ < 0 || hovered_ >= std::ssize(bins_.counts))
        return {};
    const double from = edge(hovered_);
    const double to = edge(hovered_ + 1);
    std::string range = std::format("{:.4g} to {:.4g}", from, to);
    if (bins_.holdIntegers) {
        const std::int64_t first = std::llround(from + 0.5);
        const std::int64_t last = std::llround(to - 0.5);
        range = first == last ? std::to_string(first) : std::format("{} to {}", first, last);
    }
    return toQt(range + ": " + formatCount(bins_.counts[hovered_], "value"));
}

QRect Histogram::plot() const { return hasAxes_ ? rect().adjusted(38, 7, 0, -17) : rect(); }

double Histogram::edge(double bin) const {
    return std::lerp(bins_.low, bins_.high, bin / static_cast<double>(bins_.counts.size()));
}

double Histogram::heightOf(std::int64_t count, std::int64_t tallest) const {
    const double fraction = static_cast<double>(count) / static_cast<double>(tallest);
    switch (heights_) {
    case Heights::SquareRoot: return plot().height() * std::sqrt(fraction);
    // The axis starts at 0.5, so that a count of 1 has a visible bar.
    case Heights::Logarithmic: return plot().height() * std::log(2 * count) / std::log(2 * tallest);
    default: return plot().height() * fraction;
    }
}

void Histogram::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    if (bins_.counts.empty())
        return;
    const QRect box = plot();
    const std::int64_t tallest = std::ranges::max(bins_.counts);
    const double pitch = box.width() / static_cast<double>(bins_.counts.size());
    if (hasAxes_)
        paintAxes(painter, tallest);
    painter.fillRect(box.left(), box.bottom(), box.width(), 1, theme().line);
    for (int bin = 0; bin < std::ssize(bins_.counts); ++bin) {
        const int left = box.left() + qRound(bin * pitch);
        const int across = std::max(1, box.left() + qRound((bin + 1) * pitch) - left - 1);
        if (bin == hovered_)
            painter.fillRect(left, box.top(), across, box.height(), theme().selection);
        if (bins_.counts[bin] == 0)
            continue;
        const int bar = std::max(2, qRound(heightOf(bins_.counts[bin], tallest)));
        painter.fillRect(left, box.bottom() + 1 - bar, across, bar,
                         edge(bin + 0.5) < 0 ? theme().accent : theme().heat);
    }
}

void Histogram::paintAxes(QPainter& painter, std::int64_t tallest) const {
    constexpr double lineHeight = 14;
    const QRectF box = plot();
    const auto label = [&](const QRectF& place, const QString& text, Qt::Alignment alignment) {
        drawLine(painter, place, text, uiFont(11), theme().mutedText, alignment);
    };

    const auto decade = static_cast<std::int64_t>(std::pow(10, std::floor(std::log10(tallest))));
    const bool isLogarithmic = heights_ == Heights::Logarithmic;
    double previousY = HUGE_VAL;
    for (std::int64_t count = isLogarithmic ? 1 : decade; count <= tallest;
         count = isLogarithmic ? count * 10 : count + decade) {
        const double y = std::round(box.bottom() - heightOf(count, tallest));
        if (previousY - y < lineHeight * 1.5)
            continue;
        previousY = y;
        painter.fillRect(QRectF(box.left(), y, box.width(), 1), theme().line);
        const QString text = count >= 1'000'000 ? QString("%1M").arg(count / 1'000'000)
                             : count >= 1'000   ? QString("%1k").arg(count / 1'000)
                                                : QString::number(count);
        label({0, y - lineHeight / 2, box.left() - 6, lineHeight}, text, Qt::AlignRight);
    }

    const QRectF foot(box.left(), box.bottom() + 2, box.width(), lineHeight);
    const double inset = bins_.holdIntegers ? 0.5 : 0;
    const int digits = bins_.holdIntegers ? 16 : 3;
    label(foot, QString::number(bins_.low + inset, 'g', digits), Qt::AlignLeft);
    label(foot, QString::number(bins_.high - inset, 'g', digits), Qt::AlignRight);
    const double zero = box.width() * (bins_.low / 2) / (bins_.low / 2 - bins_.high / 2);
    if (constexpr double clearance = 56; zero > clearance && zero < box.width() - clearance)
        label(foot.translated(zero - box.width() / 2, 0), "0", Qt::AlignHCenter);
}

void Histogram::mouseMoveEvent(QMouseEvent* event) {
    const double fraction = (event->position().x() - plot().left()) / std::max(plot().width(), 1);
    hovered_ = static_cast<int>(std::floor(fraction * static_cast<double>(bins_.counts.size())));
    update();
    emit readingChanged();
}

void Histogram::leaveEvent(QEvent* /*event*/) {
    hovered_ = -1;
    update();
    emit readingChanged();
}

} // namespace ty::ui
