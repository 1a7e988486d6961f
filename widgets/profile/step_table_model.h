#pragma once

#include "widgets/profile/step_details.h"
#include "widgets/profile/step_row.h"

#include <QAbstractTableModel>

namespace ty::ui {

/// A row for each step or group that the filter lets through. It sorts its rows itself, on plain numbers,
/// since every figure changes five times a second.
class StepTableModel : public QAbstractTableModel {
public:
    /// `profile` must outlive the model. Call regroup() or measure() after it changes.
    StepTableModel(const Profile& profile, QObject* parent);

    /// Rebuilds the rows. Call it when the plan's steps or the grouping have changed.
    void regroup(const Graph& graph, const Grouping& grouping, const NodeRoles& roles = {});

    /// Updates the figures. With `holdsOrder` the rows are not sorted again, unless these are their first
    /// times.
    void measure(const std::optional<Ceilings>& ceilings, bool holdsOrder);

    void setFilter(const QString& text);

    /// Marks the row of the step at which the run is paused. Returns that row, unless the filter hides it.
    std::optional<int> setPausedStep(std::optional<std::int64_t> step);

    const Grouping& grouping() const { return grouping_; }
    const StepRow& rowAt(int row) const { return rows_.at(shown_.at(row)); }
    StepDetails detailsAt(int row) const { return detailsOf(rowAt(row).group(), profile_, ceilings_); }
    int unfilteredCount() const { return static_cast<int>(rows_.size()); }

    /// A line of headings and a line for each of these rows, with every column, separated by tabs.
    QString copiedText(const std::vector<int>& rows) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

private:
    void measureRows();
    void filterRows();
    std::vector<std::size_t> sorted(std::vector<std::size_t> rows) const;
    void reorder();
    void announceValues();
    bool isPausedAt(const StepRow& row) const;
    QString titleOf(StepColumn::Id column) const;

    const Profile& profile_;
    std::optional<Ceilings> ceilings_;
    Grouping grouping_;
    std::vector<StepRow> rows_;      ///< In the order in which they run.
    std::vector<std::size_t> shown_; ///< Indices into `rows_`, filtered and sorted.
    QStringList filterWords_;
    StepColumn::Id sortColumn_ = StepColumn::Share;
    Qt::SortOrder sortOrder_ = Qt::DescendingOrder;
    std::optional<std::int64_t> pausedStep_;
    double largestShare_ = 0;
};

} // namespace ty::ui
