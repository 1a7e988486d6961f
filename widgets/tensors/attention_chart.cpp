#include "widgets/tensors/attention_chart.h"

#include "widgets/charts/tensor_image.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QKeyEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

constexpr double headCaptionHeight = 15;
constexpr double headGap = 6;
constexpr double tokenRoom = 78;
constexpr double tokenPitch = 13;

} // namespace

AttentionChart::AttentionChart() {
    setObjectName("attentionMaps");
    setAccessibleName("Attention maps");
    setFocusPolicy(Qt::StrongFocus);
}

void AttentionChart::present(Content content) {
    content_ = std::move(content);
    maps_.clear();
    if (const std::optional<Planes>& weights = content_.weights) {
        const Extents& extents = weights->values.extents();
        const std::optional<Patches>& patches = content_.patches;
        const QSize cells = patches ? QSize(patches->columns, patches->rows) : QSize(extents[2], extents[1]);
        for (std::int64_t head = 0; head < extents[0]; ++head)
            maps_.push_back(mapOf(head, cells));
    }
    redraw();
}

double AttentionChart::weightAt(std::int64_t head, QPoint cell) const {
    const std::optional<Planes>& weights = content_.weights;
    const std::optional<Patches>& patches = content_.patches;
    if (!weights)
        return 0;
    const Extents& extents = weights->values.extents();
    const std::int64_t within =
        patches ? patches->first + cell.y() * patches->columns + cell.x() : cell.y() * extents[2] + cell.x();
    return weights->values.at(head * extents[1] * extents[2] + within);
}

/// One key often takes most of the weight, so the colours follow its square root.
QImage AttentionChart::mapOf(std::int64_t head, QSize cells) const {
    constexpr int levels = 64;
    std::array<QRgb, levels + 2> colours{};
    for (int level = 0; level <= levels; ++level) {
        // Over a picture, what is not attended to is in shadow.
        colours.at(level) = content_.patches ? qRgba(0, 0, 0, 235 * (levels - level) / levels)
                                             : signedColour(level, levels).rgb();
    }
    colours.back() = theme().error.rgb();
    std::vector<double> weights;
    double largest = 0;
    for (int at = 0; at < cells.width() * cells.height(); ++at)
        largest =
            std::max(largest, weights.emplace_back(weightAt(head, {at % cells.width(), at / cells.width()})));
    QImage map(cells, QImage::Format_ARGB32);
    std::ranges::transform(weights, reinterpret_cast<QRgb*>(map.bits()), [&](double weight) {
        const double share = weight == 0 ? 0 : std::sqrt(weight / largest);
        return share <= 1 ? colours.at(qRound(share * levels)) : colours.back();
    });
    return map;
}

/// The heads fill the left quarter, in as few columns as let them fit.
QRectF AttentionChart::boxOfHead(std::int64_t head) const {
    const double room = width() / 4.0;
    std::int64_t columns = 1;
    const auto rows = [&] {
        return std::ceil(static_cast<double>(headCount()) / static_cast<double>(columns));
    };
    while (columns < headCount() && rows() * (room / columns + headCaptionHeight) > height())
        ++columns;
    const double pitch = room / columns;
    const auto [row, column] = std::div(head, columns);
    return {column * pitch + 1, row * (pitch + headCaptionHeight) + headCaptionHeight, pitch - headGap,
            pitch - headGap};
}

QRectF AttentionChart::largeBox() const {
    const QRectF room =
        QRectF(rect()).adjusted(width() / 4.0 + 8 + (content_.queries.empty() ? 0 : tokenRoom), 2, -2,
                                content_.keys.empty() ? -2 : -tokenRoom);
    const QSizeF shape = content_.patches ? QSizeF(content_.patches->picture.size()) : QSizeF(1, 1);
    return {room.topLeft(), shape.scaled(room.size(), Qt::KeepAspectRatio)};
}

std::optional<QPoint> AttentionChart::cellAt(QPointF point) const {
    const QRectF box = largeBox();
    if (isEmpty() || !box.contains(point))
        return std::nullopt;
    const QSize cells = maps_.front().size();
    return QPoint(std::min<int>((point.x() - box.left()) / box.width() * cells.width(), cells.width() - 1),
                  std::min<int>((point.y() - box.top()) / box.height() * cells.height(), cells.height() - 1));
}

QString AttentionChart::readingAt(QPointF point) const {
    const std::optional<QPoint> cell = cellAt(point);
    const std::optional<Planes>& weights = content_.weights;
    if (!cell || !weights)
        return {};
    const double weight = weightAt(head(), *cell);
    if (content_.patches)
        return toQt(std::format("Query {} gives this patch {:.3g}", query_, weight));
    // A cell of a large map stands for several pairs, and shows the largest.
    const std::int64_t keyCount = weights->window.columns.size;
    const Extents& extents = weights->values.extents();
    const std::int64_t index = weights->indexOf((head() * extents[1] + cell->y()) * extents[2] + cell->x());
    const auto named = [](const char* kind, const Texts& texts, std::int64_t at) {
        return std::format("{} {}{}", kind, at, texts.empty() ? "" : " “" + texts[at] + "”");
    };
    return toQt(std::format("{} gives {} {:.3g}",
                            named("Query", content_.queries, index / keyCount % content_.queryCount),
                            named("key", content_.keys, index % keyCount), weight));
}

void AttentionChart::paintMap(QPainter& painter, std::int64_t head, const QRectF& box) const {
    painter.setRenderHint(QPainter::SmoothPixmapTransform,
                          content_.patches || maps_[head].width() > box.width());
    if (content_.patches)
        painter.drawImage(box, content_.patches->picture);
    painter.drawImage(box, maps_[head]);
    painter.setBrush(Qt::NoBrush);
    painter.setPen(theme().strongLine);
    painter.drawRect(box);
}

/// Where they would overlap, only every few are written.
void AttentionChart::paintTokens(QPainter& painter) const {
    const QRectF box = largeBox();
    const auto paintAlong = [&](const Texts& texts) {
        const double pitch = box.height() / static_cast<double>(std::max<std::size_t>(texts.size(), 1));
        for (std::size_t at = 0; at < texts.size();
             at += static_cast<std::size_t>(std::ceil(tokenPitch / pitch)))
            drawLine(painter,
                     QRectF(-tokenRoom, (static_cast<double>(at) + 0.5) * pitch - 8, tokenRoom - 5, 16),
                     toQt(texts[at]), uiFont(12), theme().text, Qt::AlignRight);
    };
    painter.save();
    painter.translate(box.topLeft());
    paintAlong(content_.queries);
    painter.translate(0, box.height());
    painter.rotate(-90);
    paintAlong(content_.keys);
    painter.restore();
}

void AttentionChart::paint(QPainter& painter) const {
    const QRectF large = largeBox();
    if (large.isEmpty())
        return;
    for (std::int64_t each = 0; each < headCount(); ++each) {
        const QRectF box = boxOfHead(each);
        paintMap(painter, each, box);
        drawLine(painter, QRectF(box.left(), box.top() - headCaptionHeight, box.width(), headCaptionHeight),
                 (box.width() > 50 ? "Head " : "") + QString::number(each), uiFont(11),
                 each == head() ? theme().text : theme().mutedText);
    }
    painter.setPen(QPen(theme().accent, 2));
    painter.drawRect(boxOfHead(head()));
    paintMap(painter, head(), large);
    paintTokens(painter);
    const std::optional<Patches>& patches = content_.patches;
    if (patches && query_ >= patches->first &&
        content_.queryCount == patches->first + patches->rows * patches->columns) {
        const QSizeF size(large.width() / patches->columns, large.height() / patches->rows);
        const auto [row, column] = std::div(query_ - patches->first, patches->columns);
        painter.setPen(QPen(theme().accent, 2));
        painter.drawRect(QRectF(large.topLeft() + QPointF(column * size.width(), row * size.height()), size));
    }
}

void AttentionChart::chooseQuery(std::int64_t query) {
    query_ = std::clamp<std::int64_t>(query, 0, std::max<std::int64_t>(content_.queryCount - 1, 0));
    emit queryChosen();
}

void AttentionChart::mousePressEvent(QMouseEvent* event) {
    for (std::int64_t each = 0; each < headCount(); ++each)
        head_ = boxOfHead(each).contains(event->position()) ? each : head_;
    const std::optional<QPoint> cell = cellAt(event->position());
    const std::optional<Patches>& patches = content_.patches;
    if (cell && patches && content_.queryCount == patches->first + patches->rows * patches->columns) {
        const std::int64_t patch = patches->first + cell->y() * patches->columns + cell->x();
        chooseQuery(patch == query_ ? 0 : patch);
    }
    redraw();
}

void AttentionChart::keyPressEvent(QKeyEvent* event) {
    const int key = isEmpty() ? Qt::Key_unknown : event->key();
    if (key == Qt::Key_Up || key == Qt::Key_Down)
        head_ = (head() + headCount() + (key == Qt::Key_Up ? -1 : 1)) % headCount();
    else if (key == Qt::Key_Left || key == Qt::Key_Right)
        chooseQuery(query_ + (key == Qt::Key_Left ? -1 : 1));
    else
        Plot::keyPressEvent(event);
    redraw();
}

} // namespace ty::ui
