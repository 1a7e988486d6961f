#include "widgets/tensors/values_table.h"

#include "widgets/common/theme.h"

#include <QGridLayout>
#include <QHeaderView>
#include <QKeyEvent>
#include <QScrollBar>
#include <QTableView>

namespace ty::ui {
namespace {

class PlainTableView : public QTableView {
public:
    /// Disables Qt's type-ahead search, which would scan every row of the band.
    void keyboardSearch(const QString& /*search*/) override {}
};

} // namespace

ValuesTable::ValuesTable(ValuesModel& model)
    : model_(model),
      view_(new PlainTableView),
      scrollAxes_{{{view_->verticalScrollBar(), new QScrollBar(Qt::Vertical), &TableCell::row},
                   {view_->horizontalScrollBar(), new QScrollBar(Qt::Horizontal), &TableCell::column}}} {
    view_->setObjectName("values");
    view_->setAccessibleName("Values");
    view_->setModel(&model);
    view_->setFont(monoFont(11));
    view_->setTabKeyNavigation(false);
    view_->setWordWrap(false);
    view_->setTextElideMode(Qt::ElideMiddle); // A number that lost its exponent would mislead.
    view_->setSelectionMode(QAbstractItemView::ContiguousSelection);
    view_->setEditTriggers(QAbstractItemView::DoubleClicked | QAbstractItemView::EditKeyPressed);
    view_->setVerticalScrollMode(QAbstractItemView::ScrollPerItem);
    view_->setHorizontalScrollMode(QAbstractItemView::ScrollPerItem);
    view_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    view_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    view_->setMinimumSize(1, 1);
    view_->installEventFilter(this);
    for (QHeaderView* header : {view_->verticalHeader(), view_->horizontalHeader()}) {
        header->setFont(monoFont(11));
        // With the view's selection model, painting a header section would test every cell under it for
        // selection.
        header->setSelectionModel(new QItemSelectionModel(&model, header));
    }
    view_->verticalHeader()->setMinimumSectionSize(20);
    view_->verticalHeader()->setDefaultSectionSize(20);
    view_->verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);

    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->setSpacing(0);
    grid->addWidget(view_, 0, 0);
    grid->addWidget(scrollAxes_[0].inWhole, 0, 1);
    grid->addWidget(scrollAxes_[1].inWhole, 1, 0);
    for (const ScrollAxis& axis : scrollAxes_) {
        // The connections are queued, because the band must not slide while the view handles a key or a drag.
        connect(axis.inBand, &QScrollBar::valueChanged, this, &ValuesTable::followView, Qt::QueuedConnection);
        connect(axis.inBand, &QScrollBar::rangeChanged, this, &ValuesTable::followView, Qt::QueuedConnection);
        connect(axis.inWhole, &QScrollBar::valueChanged, this, [this, &axis](int steps) {
            TableCell wanted = corner();
            wanted.*axis.coordinate = steps * cellsPerStep(axis);
            scrollTo(wanted);
        });
    }
}

TableCell ValuesTable::corner() const {
    return {model_.bandStart().row + scrollAxes_[0].inBand->value(),
            model_.bandStart().column + scrollAxes_[1].inBand->value()};
}

CellRange ValuesTable::cellsInView() const {
    return {corner().row, corner().column,
            view_->height() / view_->verticalHeader()->defaultSectionSize() + 1,
            view_->width() / view_->horizontalHeader()->defaultSectionSize() + 1};
}

CellRange ValuesTable::selectedCells() const {
    QRect box;
    for (const QItemSelectionRange& range : view_->selectionModel()->selection())
        box |= QRect(range.left(), range.top(), range.width(), range.height());
    return {model_.bandStart().row + box.top(), model_.bandStart().column + box.left(), box.height(),
            box.width()};
}

std::int64_t ValuesTable::furthestCorner(const ScrollAxis& axis) const {
    return std::max<std::int64_t>(0, model_.end().*axis.coordinate - ValuesModel::bandLength) +
           axis.inBand->maximum();
}

/// QScrollBar's range is an int, so in a huge table one step covers several cells.
std::int64_t ValuesTable::cellsPerStep(const ScrollAxis& axis) const {
    return furthestCorner(axis) / (1 << 30) + 1;
}

void ValuesTable::slideBandAround(TableCell corner) {
    constexpr std::int64_t margin = 1024;
    constexpr std::int64_t length = ValuesModel::bandLength;
    TableCell start = model_.bandStart();
    for (const ScrollAxis& axis : scrollAxes_) {
        const std::int64_t inBand = corner.*axis.coordinate - start.*axis.coordinate;
        if (inBand < margin || inBand > length - margin)
            start.*axis.coordinate = std::max<std::int64_t>(
                0, std::min(corner.*axis.coordinate - length / 2, model_.end().*axis.coordinate - length));
    }
    if (start == model_.bandStart())
        return;
    const bool hasCurrent = view_->currentIndex().isValid();
    const TableCell current = model_.cellOf(view_->currentIndex());
    view_->selectionModel()->clear(); // This also closes an editor, while its cell is still the same.
    model_.slideTo(start);
    if (hasCurrent)
        view_->selectionModel()->setCurrentIndex(model_.indexOf(current), QItemSelectionModel::Select);
    view_->doItemsLayout();
}

void ValuesTable::scrollTo(TableCell corner) {
    slideBandAround(corner);
    for (const ScrollAxis& axis : scrollAxes_) {
        const std::int64_t furthest = furthestCorner(axis);
        const std::int64_t first = std::clamp<std::int64_t>(corner.*axis.coordinate, 0, furthest);
        const std::int64_t step = cellsPerStep(axis);
        axis.inBand->setValue(static_cast<int>(first - model_.bandStart().*axis.coordinate));
        const QSignalBlocker quiet(axis.inWhole);
        axis.inWhole->setMaximum(static_cast<int>((furthest + step - 1) / step));
        axis.inWhole->setPageStep(axis.inBand->pageStep());
        axis.inWhole->setValue(static_cast<int>((first + step - 1) / step));
        axis.inWhole->setVisible(furthest > 0);
    }
    emit scrolled();
}

void ValuesTable::followView() { scrollTo(corner()); }

void ValuesTable::goTo(TableCell cell) {
    slideBandAround(cell);
    view_->doItemsLayout();
    view_->selectionModel()->setCurrentIndex(model_.indexOf(cell), QItemSelectionModel::ClearAndSelect);
    view_->scrollTo(model_.indexOf(cell), QAbstractItemView::PositionAtCenter);
    followView();
}

bool ValuesTable::eventFilter(QObject* /*watched*/, QEvent* event) {
    auto* key = dynamic_cast<QKeyEvent*>(event);
    if (key && event->type() == QEvent::ShortcutOverride &&
        (key->matches(QKeySequence::Copy) || key->matches(QKeySequence::SelectAll)))
        key->accept(); // These shortcuts act on cells here, not on the canvas's nodes.
    return key && event->type() == QEvent::KeyPress && model_.rowCount() > 0 && handleKey(*key);
}

bool ValuesTable::handleKey(const QKeyEvent& key) {
    const QModelIndex current = view_->currentIndex();
    const bool isEnd = key.key() == Qt::Key_End;
    if (key.matches(QKeySequence::Copy)) {
        emit copyWanted();
    } else if ((isEnd || key.key() == Qt::Key_Home) && !key.modifiers().testFlag(Qt::ShiftModifier)) {
        TableCell cell = isEnd ? TableCell{model_.end().row - 1, model_.end().column - 1} : TableCell();
        if (!key.modifiers().testFlag(Qt::ControlModifier) && current.isValid() && model_.end().column > 1)
            cell.row = model_.cellOf(current).row;
        goTo(cell);
    } else if ((key.key() == Qt::Key_Return || key.key() == Qt::Key_Enter) && view_->hasFocus() &&
               current.flags().testFlag(Qt::ItemIsEditable)) {
        view_->edit(current);
    } else {
        return false;
    }
    return true;
}

} // namespace ty::ui
