#include "widgets/profile/step_table.h"

#include <QClipboard>
#include <QContextMenuEvent>
#include <QGuiApplication>
#include <QHeaderView>
#include <QMenu>
#include <QScrollBar>
#include <numeric>

namespace ty::ui {

StepTable::StepTable(StepTableModel& steps)
    : FigureTable("steps", 24, 13), steps_(steps), columnMenu_(new QMenu("Columns", this)) {
    setAccessibleName("Steps");
    setModel(&steps);
    setSelectionMode(ExtendedSelection);
    horizontalHeader()->setSortIndicator(StepColumn::Share, Qt::DescendingOrder);
    setSortingEnabled(true);
    horizontalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    horizontalHeader()->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(horizontalHeader(), &QWidget::customContextMenuRequested, this,
            [this](QPoint point) { columnMenu_->popup(horizontalHeader()->mapToGlobal(point)); });
    connect(columnMenu_, &QMenu::aboutToShow, this, &StepTable::fillColumnMenu);
    connect(&steps, &QAbstractItemModel::modelReset, this, &StepTable::measureTitles);
    measureTitles();
}

void StepTable::setHasControlFlow(bool hasControlFlow) {
    if (std::exchange(hasControlFlow_, hasControlFlow) != hasControlFlow)
        arrangeColumns();
}

std::vector<int> StepTable::selectedRows() const {
    std::set<int> rows;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            rows.insert(row);
    }
    return {rows.begin(), rows.end()};
}

void StepTable::selectRows(const std::vector<int>& rows) {
    QItemSelection selection;
    for (std::size_t first = 0, last = 0; first < rows.size(); first = ++last) {
        while (last + 1 < rows.size() && rows[last + 1] == rows[last] + 1)
            ++last;
        selection.select(steps_.index(rows[first], 0), steps_.index(rows[last], StepColumn::Count - 1));
    }
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
    if (rows.empty())
        return;
    // Moves the current index without scrolling, so that the arrow keys continue from the selection.
    setAutoScroll(false);
    selectionModel()->setCurrentIndex(steps_.index(rows.front(), 0), QItemSelectionModel::NoUpdate);
    setAutoScroll(true);
}

void StepTable::revealRow(int row) {
    const int sideways = horizontalScrollBar()->value();
    scrollTo(steps_.index(row, 0));
    horizontalScrollBar()->setValue(sideways);
}

int StepTable::widthOf(StepColumn::Id column) const {
    const bool isGrouped = steps_.grouping().by != GroupBy::Step;
    if (isGrouped && (column == StepColumn::Median || column == StepColumn::BoundBy))
        return 112; // For "Sum of medians" and "mostly compute".
    return column == StepColumn::Step ? titleWidth_ : stepColumns.at(column).width;
}

StepTable::Columns StepTable::shownColumns() const {
    if (pickedColumns_)
        return *pickedColumns_;
    using enum StepColumn::Id;
    const bool isGrouped = steps_.grouping().by != GroupBy::Step;
    Columns columns;
    int room = viewport()->width();
    for (const StepColumn::Id column : {Step, Median, Share, BoundBy, Ran, Kernel, Rate, P90, Flops, Bytes,
                                        Kind, Element, Layouts, Calls, Nodes}) {
        if ((column == Ran && !hasControlFlow_) || (column == P90 && isGrouped))
            continue;
        room -= widthOf(column);
        if (room < 0 && columns.count() >= 4)
            break;
        columns.set(column);
    }
    return columns;
}

void StepTable::measureTitles() {
    constexpr int pixelsPerLetter = 6;
    constexpr int widest = 240;
    qsizetype letters = 0;
    for (int row = 0; row < steps_.rowCount(); ++row)
        letters = std::max(letters, steps_.rowAt(row).text(StepColumn::Step).size());
    titleWidth_ = static_cast<int>(
        std::clamp<qsizetype>(letters * pixelsPerLetter + 12, stepColumns[StepColumn::Step].width, widest));
    arrangeColumns();
}

void StepTable::arrangeColumns() {
    constexpr int narrowestTitle = 90;
    const Columns columns = shownColumns();
    int room = viewport()->width();
    for (int column = StepColumn::Step + 1; column < StepColumn::Count; ++column) {
        const int wanted = widthOf(static_cast<StepColumn::Id>(column));
        setColumnHidden(column, !columns[column]);
        setColumnWidth(column, wanted);
        room -= columns[column] ? wanted : 0;
    }
    setColumnWidth(StepColumn::Step, std::max(room, pickedColumns_ ? titleWidth_ : narrowestTitle));
}

void StepTable::fillColumnMenu() {
    const auto offer = [this](const QString& text, bool isChecked, std::optional<Columns> columns) {
        QAction* action = columnMenu_->addAction(text, this, [this, columns] {
            pickedColumns_ = columns;
            arrangeColumns();
        });
        action->setCheckable(true);
        action->setChecked(isChecked);
    };
    const Columns shown = shownColumns();
    columnMenu_->clear();
    offer("As many as fit", !pickedColumns_, std::nullopt);
    offer("All", pickedColumns_ && shown.all(), Columns().set());
    columnMenu_->addSeparator();
    for (int column = StepColumn::Step + 1; column < StepColumn::Count; ++column)
        offer(stepColumns.at(column).title, shown[column], Columns(shown).flip(column));
}

void StepTable::copy(bool onlySelected) const {
    std::vector<int> rows = selectedRows();
    if (!onlySelected || rows.empty()) {
        rows.resize(steps_.rowCount());
        std::iota(rows.begin(), rows.end(), 0);
    }
    QGuiApplication::clipboard()->setText(steps_.copiedText(rows));
}

void StepTable::resizeEvent(QResizeEvent* event) {
    FigureTable::resizeEvent(event);
    arrangeColumns();
}

void StepTable::keyPressEvent(QKeyEvent* event) {
    if (event->matches(QKeySequence::Copy))
        copy(true);
    else
        FigureTable::keyPressEvent(event);
}

void StepTable::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction("&Copy the selected rows", QKeySequence::Copy, this, [this] { copy(true); })
        ->setEnabled(selectionModel()->hasSelection());
    menu->addAction("Copy &all rows", this, [this] { copy(false); })->setEnabled(steps_.rowCount() > 0);
    menu->addSeparator();
    menu->addMenu(columnMenu_);
    menu->popup(event->globalPos());
}

} // namespace ty::ui
