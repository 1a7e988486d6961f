#pragma once

#include "widgets/profile/step_table_model.h"

#include <bitset>

class QMenu;

namespace ty::ui {

/// Shows as many of the most telling columns as fit, until the user picks some. Copies rows.
class StepTable : public FigureTable {
public:
    explicit StepTable(StepTableModel& steps);

    /// With Switches or Loops, how often a step ran is among the first things to know.
    void setHasControlFlow(bool hasControlFlow);

    QMenu* columnMenu() const { return columnMenu_; }

    /// Rising.
    std::vector<int> selectedRows() const;
    void selectRows(const std::vector<int>& rows);

    /// Without scrolling sideways.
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
    int titleWidth_ = 0; ///< What the first column should have before another is let in.
};

} // namespace ty::ui
