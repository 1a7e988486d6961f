#include "widgets/tensors/feature_maps.h"

#include "widgets/charts/plain_text.h"
#include "widgets/charts/tensor_image.h"
#include "widgets/charts/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>
#include <cmath>

namespace ty::ui {
namespace {

constexpr double cellGap = 4;
constexpr double leastLabelledRow = 12;

bool isVector(const TensorDigest& digest) { return digest.rowCount() == 1; }

/// Maps a value to where its bar ends, from 0 to 1, on a scale that includes zero.
auto barScale(const TensorStatistics& statistics) {
    const double low = std::fmin(statistics.min, 0);
    const double range = std::fmax(statistics.max, 0) - low;
    return [low, range](double value) {
        return range > 0 && !std::isnan(value) ? std::clamp((value - low) / range, 0.0, 1.0) : 0;
    };
}

QColor barColour(double value) {
    if (std::isnan(value))
        return theme().error;
    return value < 0 ? theme().accent : theme().heat;
}

} // namespace

FeatureMaps::FeatureMaps() {
    setMouseTracking(true);
    setMinimumHeight(60);
    setAccessibleName("Feature maps");
}

void FeatureMaps::setDigest(const TensorDigest& digest, Texts classes) {
    digest_ = digest;
    classes_ = std::move(classes);
    update();
}

void FeatureMaps::setHint(const QString& hint) {
    digest_.reset();
    hint_ = hint;
    update();
}

/// The number of columns is the one that makes the maps largest.
std::vector<QRectF> FeatureMaps::cells(const Tensor& maps) const {
    const auto count = static_cast<int>(maps.extents()[0]);
    const double aspect = std::clamp(
        static_cast<double>(maps.extents()[2]) / static_cast<double>(maps.extents()[1]), 0.25, 4.0);
    int columns = 1;
    double side = 0;
    for (int tried = 1; tried <= count; ++tried) {
        const int rows = (count + tried - 1) / tried;
        const double fits =
            std::min((width() + cellGap) / tried - cellGap, ((height() + cellGap) / rows - cellGap) * aspect);
        if (fits > side) {
            side = std::floor(fits);
            columns = tried;
        }
    }
    const QSizeF size(side, std::floor(side / aspect));
    const double left = std::floor((width() + cellGap - columns * (side + cellGap)) / 2);
    std::vector<QRectF> boxes;
    boxes.reserve(count);
    for (int map = 0; map < count; ++map) {
        const auto [row, column] = std::div(map, columns);
        boxes.emplace_back(QPointF(left + column * (size.width() + cellGap), row * (size.height() + cellGap)),
                           size);
    }
    return boxes;
}

void FeatureMaps::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    if (!digest_ || digest_->statistics.count == 0)
        drawHint(painter, rect(), digest_ ? "This tensor is empty." : hint_);
    else if (!isVector(*digest_))
        paintGrid(painter, *digest_);
    else if (static_cast<double>(digest_->columnCount()) * leastLabelledRow <= height() &&
             digest_->columnCount() == digest_->page.size())
        paintRows(painter, *digest_);
    else
        paintColumns(painter, *digest_);
}

void FeatureMaps::paintGrid(QPainter& painter, const TensorDigest& digest) const {
    const double magnitude = std::max(std::abs(digest.statistics.min), std::abs(digest.statistics.max));
    std::int64_t map = 0;
    painter.setPen(theme().line);
    for (const QRectF& cell : cells(digest.maps)) {
        painter.drawImage(cell, signedImage(digest.maps, map++, magnitude));
        if (!theme().isDark)
            painter.drawRect(cell); // A map of zeros is as white as the panel.
    }
}

void FeatureMaps::paintColumns(QPainter& painter, const TensorDigest& digest) const {
    const auto scale = barScale(digest.statistics);
    const auto heightOf = [&](double value) { return (height() - 1) * (1 - scale(value)); };
    const double pitch = width() / static_cast<double>(digest.maps.size());
    painter.fillRect(QRectF(0, heightOf(0), width(), 1), theme().line);
    double x = 0;
    for (const float value : digest.maps.values<float>()) {
        painter.fillRect(
            QRectF(QPointF(x, heightOf(value)), QPointF(x + std::max(pitch - 1, 1.0), heightOf(0)))
                .normalized(),
            barColour(value));
        x += pitch;
    }
    // There is no room to name every bar, so the highest is named on the side where it is not.
    if (const std::int64_t best = digest.statistics.largestAt;
        best >= 0 && std::ssize(classes_) == digest.columnCount())
        drawLine(painter, QRectF(0, 0, width(), 18),
                 toQt(std::format("highest: {} · {}", best, classes_[best])), uiFont(12), theme().text,
                 2 * best < digest.columnCount() ? Qt::AlignRight : Qt::AlignLeft);
}

void FeatureMaps::paintRows(QPainter& painter, const TensorDigest& digest) const {
    const auto scale = barScale(digest.statistics);
    const bool isNamed = std::ssize(classes_) == digest.page.size();
    const double pitch = std::min(24.0, height() / static_cast<double>(digest.page.size()));
    const double left = isNamed ? 96 : 28;
    const auto xOf = [&](double value) { return left + (width() - left - 76) * scale(value); };
    for (int at = 0; at < digest.page.size(); ++at) {
        const double value = digest.page.at(at);
        const QRectF row(0, at * pitch, width(), pitch);
        const QColor ink = at == digest.statistics.largestAt ? theme().text : theme().mutedText;
        drawLine(painter, QRectF(0, row.top(), left - 6, pitch),
                 isNamed ? toQt(classes_[at]) : QString::number(at), uiFont(12), ink);
        const QRectF bar =
            QRectF(QPointF(xOf(0), row.top() + pitch / 5), QPointF(xOf(value), row.bottom() - pitch / 5))
                .normalized();
        painter.fillRect(bar.adjusted(0, 0, 1, 0), barColour(value));
        drawLine(painter, row,
                 isFloat(digest.page.element()) ? QString::number(value, 'g', 3)
                                                : toQt(formatElement(digest.page, at)),
                 uiFont(12), ink, Qt::AlignRight);
    }
}

void FeatureMaps::mouseMoveEvent(QMouseEvent* event) {
    QString text;
    if (digest_ && digest_->statistics.count > 0 && !isVector(*digest_)) {
        const std::vector<QRectF> boxes = cells(digest_->maps);
        const auto under =
            std::ranges::find_if(boxes, [&](const QRectF& box) { return box.contains(event->position()); });
        if (under != boxes.end())
            text = QString("Map %1").arg(digest_->window.firstMap + (under - boxes.begin()));
    }
    QToolTip::showText(event->globalPosition().toPoint(), text, this);
}

} // namespace ty::ui
