#pragma once

#include "engine/profile/tensor_digest.h"

#include <QAbstractTableModel>

namespace ty::ui {

/// A whole tensor as a table, with its last axis across. It holds one page; other cells are blank until
/// the view scrolls there and the worker sends them.
class ValuesModel : public QAbstractTableModel {
public:
    /// A header keeps a few bytes for each row, so the table stops here.
    static constexpr std::int64_t maxSections = 4'000'000;

    using QAbstractTableModel::QAbstractTableModel;
    void setDigest(const std::optional<TensorDigest>& digest);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    TensorDigest digest_;
};

} // namespace ty::ui
