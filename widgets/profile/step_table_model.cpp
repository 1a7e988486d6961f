#include "widgets/profile/step_table_model.h"

#include <algorithm>

namespace ty::ui {
namespace {

QVariant alignmentOf(StepColumn::Id column) {
    const bool isRight = stepColumns.at(column).isNumber && column != StepColumn::Share;
    return static_cast<int>((isRight ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

bool sortsByNumber(StepColumn::Id column) {
    return stepColumns.at(column).isNumber || column == StepColumn::BoundBy;
}

} // namespace

StepTableModel::StepTableModel(const Profile& profile, QObject* parent)
    : QAbstractTableModel(parent), profile_(profile) {}

void StepTableModel::regroup(const Graph& graph, const Grouping& grouping, const NodeRoles& roles) {
    beginResetModel();
    grouping_ = grouping;
    rows_.clear();
    for (StepGroup& group : groupSteps(profile_, graph, grouping, roles))
        rows_.emplace_back(std::move(group), profile_, grouping.by != GroupBy::Step);
    measureRows();
    filterRows();
    endResetModel();
}

void StepTableModel::measure(const std::optional<Ceilings>& ceilings, bool holdsOrder) {
    const bool hadTimes = largestShare_ > 0;
    ceilings_ = ceilings;
    measureRows();
    if (!holdsOrder || !hadTimes)
        reorder();
    announceValues();
}

void StepTableModel::setFilter(const QString& text) {
    beginResetModel();
    filterWords_ = text.split(' ', Qt::SkipEmptyParts);
    filterRows();
    endResetModel();
}

std::optional<int> StepTableModel::setPausedStep(std::optional<std::int64_t> step) {
    if (std::exchange(pausedStep_, step) != step)
        announceValues();
    for (int row = 0; step && row < rowCount(); ++row) {
        if (isPausedAt(rowAt(row)))
            return row;
    }
    return std::nullopt;
}

void StepTableModel::sort(int column, Qt::SortOrder order) {
    if (column < 0 || column >= StepColumn::Count)
        return;
    sortColumn_ = static_cast<StepColumn::Id>(column);
    sortOrder_ = order;
    reorder();
    emit headerDataChanged(Qt::Horizontal, 0, StepColumn::Count - 1);
}

void StepTableModel::measureRows() {
    largestShare_ = 0;
    for (StepRow& row : rows_) {
        row.measure(profile_, ceilings_);
        largestShare_ = std::max(largestShare_, row.share());
    }
}

void StepTableModel::filterRows() {
    shown_.clear();
    for (std::size_t row = 0; row < rows_.size(); ++row) {
        if (rows_[row].matches(filterWords_))
            shown_.push_back(row);
    }
    shown_ = sorted(shown_);
}

/// Rows without a number come last either way, and ties are in the order in which they run.
std::vector<std::size_t> StepTableModel::sorted(std::vector<std::size_t> rows) const {
    const double sign = sortOrder_ == Qt::AscendingOrder ? 1 : -1;
    if (sortColumn_ != StepColumn::Step && !sortsByNumber(sortColumn_)) {
        std::ranges::sort(rows, [&](std::size_t a, std::size_t b) {
            const int order = rows_[a].text(sortColumn_).compare(rows_[b].text(sortColumn_));
            return order == 0 ? a < b : sign * order < 0;
        });
        return rows;
    }
    std::vector<double> keys(rows_.size());
    for (const std::size_t row : rows) {
        const std::optional<double> number =
            sortColumn_ == StepColumn::Step ? static_cast<double>(row) : rows_[row].number(sortColumn_);
        keys[row] = number && !std::isnan(*number) ? sign * *number : std::numeric_limits<double>::infinity();
    }
    std::ranges::sort(
        rows, [&](std::size_t a, std::size_t b) { return keys[a] == keys[b] ? a < b : keys[a] < keys[b]; });
    return rows;
}

void StepTableModel::reorder() {
    std::vector<std::size_t> order = sorted(shown_);
    if (order == shown_)
        return;
    emit layoutAboutToBeChanged({}, VerticalSortHint);
    std::vector<int> places(rows_.size());
    for (int place = 0; place < std::ssize(order); ++place)
        places[order[place]] = place;
    const QModelIndexList before = persistentIndexList();
    QModelIndexList after;
    for (const QModelIndex& old : before)
        after << index(places[shown_[old.row()]], old.column());
    shown_ = std::move(order);
    changePersistentIndexList(before, after);
    emit layoutChanged({}, VerticalSortHint);
}

void StepTableModel::announceValues() {
    if (rowCount() > 0)
        emit dataChanged(index(0, 0), index(rowCount() - 1, StepColumn::Count - 1));
}

bool StepTableModel::isPausedAt(const StepRow& row) const {
    return pausedStep_ &&
           std::ranges::binary_search(row.group().steps, static_cast<std::size_t>(*pausedStep_));
}

QString StepTableModel::titleOf(StepColumn::Id column) const {
    constexpr std::array titles{"Step", "Node", "Operator", "Role", "Module"};
    static_assert(titles.size() == static_cast<std::size_t>(GroupBy::Module) + 1);
    if (column == StepColumn::Step)
        return titles.at(static_cast<std::size_t>(grouping_.by));
    return column == StepColumn::Median && grouping_.by != GroupBy::Step ? "Sum of medians"
                                                                         : stepColumns.at(column).title;
}

QString StepTableModel::copiedText(const std::vector<int>& rows) const {
    const auto lineOf = [](const std::function<QString(StepColumn::Id)>& cellOf) {
        QStringList cells;
        for (int column = 0; column < StepColumn::Count; ++column)
            cells << cellOf(static_cast<StepColumn::Id>(column));
        return cells.join('\t') + '\n';
    };
    QString text = lineOf([this](StepColumn::Id column) {
        const QString unit = stepColumns.at(column).copiedUnit;
        return unit.isEmpty() ? titleOf(column) : QString(titleOf(column) + " (" + unit + ")");
    });
    for (const int row : rows)
        text += lineOf([&](StepColumn::Id column) { return rowAt(row).copiedText(column); });
    return text;
}

int StepTableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(shown_.size());
}

int StepTableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : StepColumn::Count;
}

QVariant StepTableModel::data(const QModelIndex& index, int role) const {
    const StepRow& row = rowAt(index.row());
    const auto column = static_cast<StepColumn::Id>(index.column());
    switch (role) {
    case Qt::DisplayRole: return row.text(column);
    case Qt::ToolTipRole: return plainToolTip(detailsAt(index.row()).whole());
    case Qt::TextAlignmentRole: return alignmentOf(column);
    case FigureTable::ToneRole: return static_cast<int>(row.tone(column));
    case FigureTable::TagRole: return column == StepColumn::Step ? row.tag() : QString();
    case FigureTable::IsCodeRole: return column == StepColumn::Kernel || column == StepColumn::Layouts;
    case FigureTable::HasArrowRole: return column == StepColumn::Step && isPausedAt(row);
    case FigureTable::BarRole:
        return column == StepColumn::Share ? QVariant(largestShare_ > 0 ? row.share() / largestShare_ : 0)
                                           : QVariant();
    default: return {};
    }
}

QVariant StepTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= StepColumn::Count)
        return {};
    const auto column = static_cast<StepColumn::Id>(section);
    switch (role) {
    case Qt::DisplayRole:
        return QString(titleOf(column) + (column != sortColumn_              ? ""
                                          : sortOrder_ == Qt::AscendingOrder ? " ↑"
                                                                             : " ↓"));
    case Qt::ToolTipRole:
        return column == StepColumn::Median && grouping_.by != GroupBy::Step
                   ? "Each step's median, times its calls in a run, added up. No run need have taken this "
                     "long."
                   : stepColumns.at(column).meaning;
    case Qt::TextAlignmentRole: return alignmentOf(column);
    case Qt::InitialSortOrderRole: return sortsByNumber(column) ? Qt::DescendingOrder : Qt::AscendingOrder;
    default: return {};
    }
}

} // namespace ty::ui
