#pragma once

#include "widgets/tensors/tensor_facts.h"

#include <QAbstractTableModel>

namespace ty::ui {

/// A cell's position in the whole table. A QModelIndex, by contrast, is relative to ValuesModel's band.
struct TableCell {
    std::int64_t row = 0;
    std::int64_t column = 0;
    bool operator==(const TableCell&) const = default;
};

/// Presents a tensor as a table with its last axis across, or a vector as a column. Qt's views use memory for
/// every row, so the model exposes only a sliding range of rows and columns, called the band. Within the band
/// only the digest's page has values, and other cells are blank until the worker sends them.
class ValuesModel : public QAbstractTableModel {
    Q_OBJECT

public:
    /// The band's most rows or columns. It exceeds the copy limit, so that copying a selection that the band
    /// has cut short is refused instead of silently truncated.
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

    /// Converts a range of table cells to the DigestWindow::page that holds them.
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
