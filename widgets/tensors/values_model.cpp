#include "widgets/tensors/values_model.h"

#include "widgets/charts/plain_text.h"
#include "widgets/charts/theme.h"

namespace ty::ui {

void ValuesModel::setDigest(const std::optional<TensorDigest>& digest) {
    TensorDigest next = digest.value_or(TensorDigest());
    const bool sameTable = next.extents == digest_.extents && next.rowCount() == digest_.rowCount();
    if (!sameTable)
        beginResetModel();
    digest_ = std::move(next);
    if (!sameTable)
        endResetModel();
    else if (rowCount() > 0)
        emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
}

int ValuesModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(std::min(digest_.rowCount(), maxSections));
}

int ValuesModel::columnCount(const QModelIndex& parent) const {
    return rowCount(parent) == 0 ? 0 : static_cast<int>(std::min(digest_.columnCount(), maxSections));
}

QVariant ValuesModel::data(const QModelIndex& index, int role) const {
    const std::int64_t row = index.row() - digest_.window.firstRow;
    const std::int64_t column = index.column() - digest_.window.firstColumn;
    const Extents& page = digest_.page.extents();
    if (!index.isValid() || row < 0 || column < 0 || row >= page[0] || column >= page[1])
        return {};
    const std::int64_t at = row * page[1] + column;
    const bool isText = digest_.page.element() == ElementType::String;
    switch (role) {
    case Qt::DisplayRole: return toQt(formatElement(digest_.page, at));
    case Qt::ToolTipRole: return plainToolTip(toQt(formatElement(digest_.page, at)));
    case Qt::TextAlignmentRole:
        return static_cast<int>((isText ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
    case Qt::ForegroundRole: return !isText && digest_.page.at(at) == 0 ? theme().faintText : theme().text;
    default: return {};
    }
}

QVariant ValuesModel::headerData(int section, Qt::Orientation orientation, int role) const {
    const bool headsText = orientation == Qt::Horizontal && digest_.page.element() == ElementType::String;
    if (role == Qt::TextAlignmentRole)
        return static_cast<int>((headsText ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
    if (role != Qt::DisplayRole)
        return {};
    if (orientation == Qt::Horizontal)
        return section;
    // A row is named by its index along every axis but the last.
    QStringList indices;
    std::int64_t rest = section;
    for (const std::int64_t size : digest_.extents | std::views::reverse | std::views::drop(1)) {
        indices.prepend(QString::number(rest % size));
        rest /= size;
    }
    return indices.join(", ");
}

} // namespace ty::ui
