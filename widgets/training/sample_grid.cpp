#include "widgets/training/sample_grid.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

constexpr double rowNamesWidth = 96;
constexpr double columnNamesHeight = 16;
constexpr double leastCellHeight = 15;

} // namespace

SampleGrid::SampleGrid(const TrainingRun& training) : training_(training) { setFocusPolicy(Qt::StrongFocus); }

QString SampleGrid::nameOfClass(std::int64_t number) const {
    const std::optional<DataSummary>& summary = results().data;
    return summary && number >= 0 && number < std::ssize(summary->classes) ? toQt(summary->classes[number])
                                                                           : QString::number(number);
}

QString SampleGrid::countText(std::int64_t count) {
    return count == 0 ? "" : count < 10'000 ? QString::number(count) : QString::number(count / 1'000) + "k";
}

void SampleGrid::present(Contents contents) {
    const Cell shown = chosen_ ? contentsOf(*chosen_) : Cell();
    if (contents.rows != contents_.rows || contents.columns != contents_.columns)
        chosen_.reset();
    contents_ = std::move(contents);
    // A new test may put other samples in the chosen cell, so the cell is announced again.
    if (chosen_ &&
        (contentsOf(*chosen_).title != shown.title || contentsOf(*chosen_).samples != shown.samples))
        choose(*chosen_);
    setMinimumHeight(qRound(columnNamesHeight + leastCellHeight * static_cast<double>(std::max<qsizetype>(
                                                                      contents_.rows.size(), 4))));
    redraw();
}

QRectF SampleGrid::boxOf(int row, int column) const {
    const QSizeF size(
        std::min((width() - rowNamesWidth) / static_cast<double>(contents_.columns.size()), 96.0),
        std::min((height() - columnNamesHeight) / static_cast<double>(contents_.rows.size()), 40.0));
    return {QPointF(rowNamesWidth + column * size.width(), columnNamesHeight + row * size.height()), size};
}

std::optional<QPoint> SampleGrid::cellAt(QPointF point) const {
    if (isEmpty())
        return std::nullopt;
    const QRectF first = boxOf(0, 0);
    const QPoint cell(static_cast<int>(std::floor((point.x() - first.left()) / first.width())),
                      static_cast<int>(std::floor((point.y() - first.top()) / first.height())));
    const QRect all(0, 0, static_cast<int>(contents_.columns.size()),
                    static_cast<int>(contents_.rows.size()));
    return all.contains(cell) ? std::optional(cell) : std::nullopt;
}

const SampleGrid::Cell& SampleGrid::contentsOf(QPoint cell) const {
    return contents_.cells.at(cell.y() * contents_.columns.size() + cell.x());
}

QString SampleGrid::readingAt(QPointF point) const {
    const std::optional<QPoint> cell = cellAt(point);
    return cell ? contentsOf(*cell).title : QString();
}

void SampleGrid::paint(QPainter& painter) const {
    drawLine(painter, {0, 0, rowNamesWidth - 8, columnNamesHeight}, contents_.corner, uiFont(11),
             theme().faintText, Qt::AlignRight);
    for (int column = 0; column < contents_.columns.size(); ++column) {
        const QRectF top = boxOf(0, column);
        drawLine(painter, {top.left() + 1, 0, top.width() - 2, columnNamesHeight}, contents_.columns[column],
                 uiFont(10), theme().mutedText, Qt::AlignHCenter);
    }
    for (int row = 0; row < contents_.rows.size(); ++row) {
        const QRectF left = boxOf(row, 0);
        drawLine(painter, {0, left.top(), rowNamesWidth - 8, left.height()}, contents_.rows[row], uiFont(11),
                 theme().mutedText, Qt::AlignRight);
        for (int column = 0; column < contents_.columns.size(); ++column) {
            const Cell& cell = contentsOf({column, row});
            const QRectF box = boxOf(row, column).adjusted(0.5, 0.5, -0.5, -0.5);
            painter.fillRect(box, mix(theme().field, cell.isBad ? theme().heat : theme().accent,
                                      0.55 * std::sqrt(cell.strength)));
            drawLine(painter, box, cell.text, uiFont(11), theme().text, Qt::AlignHCenter);
        }
    }
    painter.setPen(QPen(theme().text, 1.5));
    if (chosen_)
        painter.drawRect(boxOf(chosen_->y(), chosen_->x()).adjusted(1, 1, -1, -1));
}

void SampleGrid::choose(QPoint cell) {
    chosen_ = cell;
    redraw();
    emit chosen(contentsOf(cell).title, contentsOf(cell).samples);
}

void SampleGrid::mousePressEvent(QMouseEvent* event) {
    if (const std::optional<QPoint> cell = cellAt(event->position()))
        choose(*cell);
}

void SampleGrid::keyPressEvent(QKeyEvent* event) {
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
