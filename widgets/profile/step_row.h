#pragma once

#include "engine/profile/step_groups.h"
#include "widgets/profile/figure_table.h"
#include "widgets/profile/step_columns.h"

namespace ty::ui {

/// What the step table shows of one step or group. Its words are made once for a plan. Its figures change
/// with each update, and become text only for the cells that are painted.
class StepRow {
public:
    /// The figures of a row that `isSum` are for a run, and otherwise for a call.
    StepRow(StepGroup group, const Profile& profile, bool isSum);

    void measure(const Profile& profile, const std::optional<Ceilings>& ceilings);

    const StepGroup& group() const { return group_; }
    double share() const { return numbers_[StepColumn::Share].value_or(0); }

    /// "portable" or "reference" if all its work is on such kernels.
    const QString& tag() const { return tag_; }

    /// Each word is somewhere in its names, kinds or kernels.
    bool matches(const QStringList& words) const;

    /// Empty in a column of words, and where nothing was measured. That of the bound is only for sorting.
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
    bool repeats_ = false; ///< A run calls it more than once.
    std::optional<Bound> bound_;
    double efficiency_ = 0; ///< Of a single step.
};

} // namespace ty::ui
