#include "widgets/training/confusion_plot.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

constexpr std::size_t mostClassesShown = 16;
constexpr double classNamesWidth = 96;
constexpr double predictedNamesHeight = 16;
constexpr double leastCellHeight = 15;

} // namespace

ConfusionPlot::ConfusionPlot(const TrainingRun& training) : training_(training) {
    setAccessibleName("Confusion matrix");
    setFocusPolicy(Qt::StrongFocus);
    setHint("A test shows here which classes are confused.");
    connect(&training.store(), &ResultStore::trainingUpdated, this, &ConfusionPlot::follow);
    follow();
}

void ConfusionPlot::follow() {
    const Confusion shown = chosen_ ? contentsOf(*chosen_) : Confusion();
    const std::vector<std::int64_t> before = classes_;
    cells_ = training_.store().training().test.value_or(Evaluation()).confusion;
    std::map<std::int64_t, std::int64_t> mistakes;
    for (const auto& [pair, cell] : cells_) {
        for (const std::int64_t index : {pair.first, pair.second})
            mistakes[index] += pair.first == pair.second ? 0 : cell.count;
    }
    classes_.clear();
    std::ranges::copy(mistakes | std::views::keys, std::back_inserter(classes_));
    std::ranges::stable_sort(classes_, std::greater(), [&](std::int64_t index) { return mistakes[index]; });
    classes_.resize(std::min(classes_.size(), mostClassesShown));
    std::ranges::sort(classes_);
    if (classes_ != before)
        chosen_.reset();
    // A new test may put other samples in the chosen cell, so the cell is announced again.
    if (const Confusion now = chosen_ ? contentsOf(*chosen_) : shown;
        chosen_ && (now.count != shown.count || now.firstSamples != shown.firstSamples))
        choose(*chosen_);
    setMinimumHeight(
        qRound(predictedNamesHeight +
               leastCellHeight * static_cast<double>(std::max<std::size_t>(classes_.size(), 4))));
    redraw();
}

QRectF ConfusionPlot::boxOf(int row, int column) const {
    const auto count = static_cast<double>(classes_.size());
    const QSizeF size(std::min((width() - classNamesWidth) / count, 96.0),
                      std::min((height() - predictedNamesHeight) / count, 40.0));
    return {QPointF(classNamesWidth + column * size.width(), predictedNamesHeight + row * size.height()),
            size};
}

std::optional<QPoint> ConfusionPlot::cellAt(QPointF point) const {
    if (isEmpty())
        return std::nullopt;
    const QRectF first = boxOf(0, 0);
    const QPoint cell(static_cast<int>(std::floor((point.x() - first.left()) / first.width())),
                      static_cast<int>(std::floor((point.y() - first.top()) / first.height())));
    const int count = static_cast<int>(classes_.size());
    return QRect(0, 0, count, count).contains(cell) ? std::optional(cell) : std::nullopt;
}

Confusion ConfusionPlot::contentsOf(QPoint cell) const {
    const auto found = cells_.find({classes_[cell.y()], classes_[cell.x()]});
    return found == cells_.end() ? Confusion() : found->second;
}

QString ConfusionPlot::nameOf(int index) const {
    const std::int64_t number = classes_[index];
    const std::optional<DataSummary>& summary = training_.store().training().data;
    return summary && number >= 0 && number < std::ssize(summary->classes) ? toQt(summary->classes[number])
                                                                           : QString::number(number);
}

QString ConfusionPlot::titleOf(QPoint cell) const {
    return nameOf(cell.y()) +
           (cell.x() == cell.y() ? ", predicted correctly" : " predicted as " + nameOf(cell.x())) + ": " +
           toQt(formatCount(contentsOf(cell).count, "time"));
}

QString ConfusionPlot::readingAt(QPointF point) const {
    const std::optional<QPoint> cell = cellAt(point);
    return cell ? titleOf(*cell) : QString();
}

void ConfusionPlot::paint(QPainter& painter) const {
    const int count = static_cast<int>(classes_.size());
    std::array<std::int64_t, 2> largest{1, 1}; // The largest count off the diagonal, and on it.
    for (const auto& [pair, cell] : cells_)
        largest.at(pair.first == pair.second) = std::max(largest.at(pair.first == pair.second), cell.count);
    drawLine(painter, {0, 0, classNamesWidth - 8, predictedNamesHeight}, "predicted", uiFont(11),
             theme().faintText, Qt::AlignRight);
    for (int row = 0; row < count; ++row) {
        const QRectF diagonal = boxOf(row, row);
        drawLine(painter, {0, diagonal.top(), classNamesWidth - 8, diagonal.height()}, nameOf(row),
                 uiFont(11), theme().mutedText, Qt::AlignRight);
        drawLine(painter, {diagonal.left() + 1, 0, diagonal.width() - 2, predictedNamesHeight}, nameOf(row),
                 uiFont(10), theme().mutedText, Qt::AlignHCenter);
        for (int column = 0; column < count; ++column) {
            const std::int64_t times = contentsOf({column, row}).count;
            const double strength =
                static_cast<double>(times) / static_cast<double>(largest.at(row == column));
            const QRectF box = boxOf(row, column).adjusted(0.5, 0.5, -0.5, -0.5);
            painter.fillRect(box, mix(theme().field, row == column ? theme().accent : theme().heat,
                                      0.55 * std::sqrt(strength)));
            if (times > 0)
                drawLine(painter, box,
                         times < 10'000 ? QString::number(times) : QString::number(times / 1'000) + "k",
                         uiFont(11), theme().text, Qt::AlignHCenter);
        }
    }
    painter.setPen(QPen(theme().text, 1.5));
    if (chosen_)
        painter.drawRect(boxOf(chosen_->y(), chosen_->x()).adjusted(1, 1, -1, -1));
}

void ConfusionPlot::choose(QPoint cell) {
    chosen_ = cell;
    redraw();
    emit chosen(titleOf(cell), contentsOf(cell).firstSamples);
}

void ConfusionPlot::mousePressEvent(QMouseEvent* event) {
    if (const std::optional<QPoint> cell = cellAt(event->position()))
        choose(*cell);
}

void ConfusionPlot::keyPressEvent(QKeyEvent* event) {
    static const std::map<int, QPoint> moves{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    if (isEmpty() || !moves.contains(event->key())) {
        Plot::keyPressEvent(event);
        return;
    }
    const QPoint next = chosen_ ? *chosen_ + moves.at(event->key()) : QPoint();
    if (const std::optional<QPoint> cell = cellAt(boxOf(next.y(), next.x()).center()))
        choose(*cell);
}

} // namespace ty::ui
