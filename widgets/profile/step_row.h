#pragma once

#include "engine/profile/step_groups.h"
#include "widgets/profile/figure_table.h"
#include "widgets/profile/step_columns.h"

namespace ty::ui {

/// One row of the step table, for a step or a group. The text columns are built once per plan. The numbers
/// change with each update, and are formatted only for the cells that are painted.
class StepRow {
public:
    /// If `isSum` is true the figures are totals for one run. Otherwise they are for one call.
    StepRow(StepGroup group, const Profile& profile, bool isSum);

    void measure(const Profile& profile, const std::optional<Ceilings>& ceilings);

    const StepGroup& group() const { return group_; }
    double share() const { return numbers_[StepColumn::Share].value_or(0); }

    /// Returns "portable" or "reference" if all the row's steps, apart from reorders, run on such kernels.
    const QString& tag() const { return tag_; }

    /// Whether every word occurs in the row's names, kinds or kernels, ignoring case.
    bool matches(const QStringList& words) const;

    /// Empty for a text column, and where nothing was measured. For BoundBy the number is only a sort key.
    std::optional<double> number(StepColumn::Id column) const { return numbers_.at(column); }
    QString text(StepColumn::Id column) const;
    CellTone tone(StepColumn::Id column) const;

    /// For a spreadsheet: a bare number in the column's copied unit, or text that cannot become a formula.
    QString copiedText(StepColumn::Id column) const;

private:
    void measureCalls(const Profile& profile);
    QString boundText() const;

    StepGroup group_;
    bool isSum_;
    bool isReorder_ = false;
    QString tag_;
    QString searched_;
    std::array<QString, StepColumn::Layouts + 1> words_;

    std::array<std::optional<double>, StepColumn::Count> numbers_;
    bool repeats_ = false; ///< A run calls the step more than once.
    std::optional<Bound> bound_;
    double efficiency_ = 0; ///< The fraction of the ceiling reached. Used only for a row of one step.
};

} // namespace ty::ui
