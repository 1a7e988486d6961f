#pragma once

#include "engine/profile/recorder.h"

#include <QAbstractTableModel>

namespace ty::ui {

/// A row for each step of the plan.
class StepTableModel : public QAbstractTableModel {
public:
    enum Column : std::uint8_t { Step, Kernel, Ran, Median, Share, ColumnCount };
    static constexpr int sortRole = Qt::UserRole;
    static constexpr int barRole = Qt::UserRole + 1; ///< The share, as a fraction of the largest.

    using QAbstractTableModel::QAbstractTableModel;

    void setProfile(const Profile& profile, const std::set<NodeId>& selected);
    const StepProfile& stepAt(int row) const { return profile_.steps.at(row); }
    bool isSelected(int row) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    double fractionOfRuns(const StepProfile& step) const;
    QString textOf(const StepProfile& step, int column) const;
    QVariant sortKeyOf(int row, int column) const;

    Profile profile_;
    std::set<NodeId> selected_;
    double largestShare_ = 0;
};

} // namespace ty::ui
