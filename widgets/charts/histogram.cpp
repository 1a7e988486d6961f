#include "widgets/charts/histogram.h"

#include "engine/core/text.h"
#include "widgets/charts/plain_text.h"
#include "widgets/charts/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>
#include <cmath>

namespace ty::ui {

Histogram::Histogram() {
    setMouseTracking(true);
    setMinimumHeight(28);
    setAccessibleName("Histogram");
}

void Histogram::setBins(std::vector<std::int64_t> counts, double low, double high) {
    counts_ = std::move(counts);
    low_ = low;
    high_ = high;
    update();
}

double Histogram::edge(double bin) const {
    return std::lerp(low_, high_, bin / static_cast<double>(counts_.size()));
}

void Histogram::paintEvent(QPaintEvent* /*event*/) {
    if (counts_.empty())
        return;
    QPainter painter(this);
    const auto tallest = static_cast<double>(std::ranges::max(counts_));
    const double pitch = width() / static_cast<double>(counts_.size());
    painter.fillRect(0, height() - 1, width(), 1, theme().line);
    for (int bin = 0; bin < std::ssize(counts_); ++bin) {
        if (counts_[bin] == 0)
            continue;
        // The square root keeps the tails in sight beside a spike, such as a ReLU's zeros.
        const int bar =
            std::max(2, qRound(height() * std::sqrt(static_cast<double>(counts_[bin]) / tallest)));
        const int left = qRound(bin * pitch);
        painter.fillRect(left, height() - bar, qRound((bin + 1) * pitch) - left - 1, bar,
                         edge(bin + 0.5) < 0 ? theme().accent : theme().heat);
    }
}

void Histogram::mouseMoveEvent(QMouseEvent* event) {
    const auto bin = static_cast<int>(event->position().x() * static_cast<double>(counts_.size()) / width());
    if (bin < 0 || bin >= std::ssize(counts_))
        return;
    const std::string text = std::format("{:.3g} to {:.3g}: {}\nHeights follow the square root of the count.",
                                         edge(bin), edge(bin + 1), formatCount(counts_[bin], "value"));
    QToolTip::showText(event->globalPosition().toPoint(), toQt(text), this);
}

} // namespace ty::ui
