#include "widgets/tensors/values_model.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/tensors/tensor_index.h"

#include <cmath>

namespace ty::ui {
namespace {

QVariant textColourOfValue(const Tensor& values, std::int64_t at) {
    if (!isNumber(values.element()))
        return theme().text;
    const double value = values.at(at);
    return !std::isfinite(value) ? theme().error : value == 0 ? theme().faintText : theme().text;
}

} // namespace

void ValuesModel::setFacts(const TensorFacts& facts) {
    if (facts.extents == facts_.extents) {
        const TensorFacts before = std::exchange(facts_, facts);
        if (before.tokens != facts.tokens && rowCount() > 0)
            slideTo(bandStart_);
        else if (before.stored != facts.stored)
            announceCells();
        return;
    }
    beginResetModel();
    facts_ = facts;
    const CellRange all = cellsOf(facts.extents);
    end_ = isVector() ? TableCell{all.columns, 1} : TableCell{all.rows, all.columns};
    bandStart_ = {};
    pageRange_ = {};
    endResetModel();
}

void ValuesModel::setPage(const TensorDigest* digest) {
    const CellRange range = digest ? digest->pageRange : CellRange();
    // An unchanged page is skipped, because dataChanged() would overwrite what is being typed in a cell.
    if (range == pageRange_ && (!digest || digest->page == page_))
        return;
    pageRange_ = range;
    page_ = digest ? digest->page : Tensor();
    if (!facts_.stored || !isNumber(facts_.element))
        announceCells();
}

void ValuesModel::slideTo(TableCell bandStart) {
    bandStart_ = bandStart;
    announceCells();
    emit headerDataChanged(Qt::Vertical, 0, rowCount() - 1);
    emit headerDataChanged(Qt::Horizontal, 0, columnCount() - 1);
}

void ValuesModel::announceCells() {
    if (rowCount() > 0)
        emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
}

TableCell ValuesModel::cellOf(const QModelIndex& index) const {
    return {bandStart_.row + index.row(), bandStart_.column + index.column()};
}

QModelIndex ValuesModel::indexOf(TableCell cell) const {
    if (!CellRange{bandStart_.row, bandStart_.column, rowCount(), columnCount()}.contains(cell.row,
                                                                                          cell.column))
        return {};
    return index(static_cast<int>(cell.row - bandStart_.row),
                 static_cast<int>(cell.column - bandStart_.column));
}

CellRange ValuesModel::pageFor(const CellRange& cells) const {
    return isVector() ? CellRange{0, cells.firstRow, 1, cells.rows} : cells;
}

int ValuesModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(std::min(end_.row, bandLength));
}

int ValuesModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(std::min(end_.column, bandLength));
}

QVariant ValuesModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    // A stored weight is read directly, so that an edit shows at once. Its strings are read directly only for
    // editing, and otherwise come from the digest, which shortens long strings.
    const Tensor* values = &page_;
    std::int64_t at = offsetOf(cellOf(index));
    if (facts_.stored && (isNumber(facts_.element) || role == Qt::EditRole)) {
        values = &*facts_.stored;
    } else {
        const auto [row, column] = std::div(at, cellsOf(facts_.extents).columns);
        if (!pageRange_.contains(row, column))
            return {};
        at = (row - pageRange_.firstRow) * pageRange_.columns + column - pageRange_.firstColumn;
    }
    const bool isText = values->element() == ElementType::String;
    switch (role) {
    case Qt::DisplayRole:
    case Qt::EditRole: return toQt(formatElement(*values, at));
    case Qt::ToolTipRole:
        return plainToolTip(formatIndex(facts_.extents, offsetOf(cellOf(index))) + " = " +
                            toQt(formatElement(*values, at)));
    case Qt::TextAlignmentRole:
        return static_cast<int>((isText ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
    case Qt::ForegroundRole: return textColourOfValue(*values, at);
    default: return {};
    }
}

QVariant ValuesModel::headerData(int section, Qt::Orientation orientation, int role) const {
    const bool headsText = orientation == Qt::Horizontal && facts_.element == ElementType::String;
    if (role == Qt::TextAlignmentRole)
        return static_cast<int>((headsText ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
    if (role != Qt::DisplayRole || rowCount() == 0)
        return {};
    const auto nameOf = [this](qsizetype axis, std::int64_t position) {
        const bool isToken = facts_.tokenAxes.contains(static_cast<int>(axis));
        return isToken
                   ? QString("%1 %2").arg(position).arg(toQt(facts_.tokens.at(position)).replace('\n', "⏎"))
                   : QString::number(position);
    };
    if (orientation == Qt::Horizontal)
        return isVector() ? "value" : nameOf(facts_.rank() - 1, bandStart_.column + section);
    // A row is named by its index along every axis that does not run across.
    QStringList positions;
    for (const std::int64_t position : indexAtOffset(facts_.extents, offsetOf({bandStart_.row + section, 0})))
        positions << nameOf(positions.size(), position);
    return positions.first(positions.size() - (isVector() ? 0 : 1)).join(", ");
}

Qt::ItemFlags ValuesModel::flags(const QModelIndex& index) const {
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsEditable, index.isValid() && facts_.stored);
}

bool ValuesModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role != Qt::EditRole || !flags(index).testFlag(Qt::ItemIsEditable))
        return false;
    if (value != data(index, role))
        emit typed(offsetOf(cellOf(index)), value.toString());
    return true;
}

} // namespace ty::ui
