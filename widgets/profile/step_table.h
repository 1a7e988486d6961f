#pragma once

#include "widgets/profile/step_table_model.h"

#include <bitset>

class QMenu;

namespace ty::ui {

/// The table of profiled steps. It shows as many of the most useful columns as fit, until the user picks
/// columns. Rows can be copied to the clipboard.
class StepTable : public FigureTable {
public:
    explicit StepTable(StepTableModel& steps);

    /// The Ran column is shown by default only for a model with Switches or Loops.
    void setHasControlFlow(bool hasControlFlow);

    QMenu* columnMenu() const { return columnMenu_; }

    /// Returns the rows in ascending order.
    std::vector<int> selectedRows() const;
    void selectRows(const std::vector<int>& rows);

    /// Scrolls the row into view, and keeps the horizontal scroll position.
    void revealRow(int row);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    using Columns = std::bitset<StepColumn::Count>;

    int widthOf(StepColumn::Id column) const;
    Columns shownColumns() const;
    void measureTitles();
    void arrangeColumns();
    void fillColumnMenu();
    void copy(bool onlySelected) const;

    StepTableModel& steps_;
    QMenu* columnMenu_;
    std::optional<Columns> pickedColumns_;
    bool hasControlFlow_ = false;
    int titleWidth_ = 0; ///< The pixels reserved for the first column before optional columns are added.
};

} // namespace ty::ui
