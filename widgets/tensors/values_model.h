#pragma once

#include "widgets/tensors/tensor_facts.h"

#include <QAbstractTableModel>

namespace ty::ui {

/// In the whole table, where a QModelIndex is in the band.
struct TableCell {
    std::int64_t row = 0;
    std::int64_t column = 0;
    bool operator==(const TableCell&) const = default;
};

/// A tensor as a table with its last axis across, or a vector as a column. Qt's views keep a few bytes for
/// every row, so they are given a band of the table, which slides. Of that, one page is filled; other cells
/// are blank until the worker sends them.
class ValuesModel : public QAbstractTableModel {
    Q_OBJECT

public:
    /// More than can be copied, so a copy of all that is selected never silently stops at the band's edge.
    static constexpr std::int64_t bandLength = 2 * DigestWindow::maxPageCells;

    using QAbstractTableModel::QAbstractTableModel;
    void setFacts(const TensorFacts& facts);
    void setPage(const TensorDigest* digest);

    /// One past the last cell of the whole table.
    TableCell end() const { return end_; }
    TableCell bandStart() const { return bandStart_; }
    void slideTo(TableCell bandStart);

    TableCell cellOf(const QModelIndex& index) const;
    QModelIndex indexOf(TableCell cell) const; ///< Invalid outside the band.
    std::int64_t offsetOf(TableCell cell) const { return cell.row * end_.column + cell.column; }

    /// The page that holds these cells of the table.
    CellRange pageFor(const CellRange& cells) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

signals:
    void typed(std::int64_t offset, const QString& text);

private:
    bool isVector() const { return cellsOf(facts_.extents).rows == 1; }
    void announceCells();

    TensorFacts facts_{.extents = {0}};
    TableCell end_;
    TableCell bandStart_;
    CellRange pageRange_;
    Tensor page_;
};

} // namespace ty::ui
