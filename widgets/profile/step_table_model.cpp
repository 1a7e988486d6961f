#include "widgets/profile/step_table_model.h"

#include "engine/core/text.h"
#include "widgets/charts/plain_text.h"
#include "widgets/charts/theme.h"

#include <algorithm>

namespace ty::ui {
namespace {

QVariant alignmentOf(int column) {
    const bool isNumber = column == StepTableModel::Ran || column == StepTableModel::Median;
    return static_cast<int>((isNumber ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

std::string detailsOf(const StepProfile& step) {
    std::string text = std::format("{}\n{}, {}", step.info.title(), step.info.kind, step.info.impl);
    if (step.info.impl == portableImpl)
        text += "\nIt runs on a portable kernel, not on oneDNN";
    if (!step.info.layouts.empty())
        text += "\nLayout: " + step.info.layouts;
    if (!step.info.condition.empty())
        text += "\nRuns if " + step.info.condition;
    text += std::format("\n{} and {} a call", formatQuantity(step.info.flops, "FLOP"),
                        formatQuantity(static_cast<double>(step.info.bytes), "B"));
    return text + std::format("\n{}, 90th percentile {}", formatCount(step.time.count, "call"),
                              formatDuration(step.time.p90Ns));
}

} // namespace

void StepTableModel::setProfile(const Profile& profile, const std::set<NodeId>& selected) {
    const bool samePlan =
        std::ranges::equal(profile.steps, profile_.steps, {}, &StepProfile::info, &StepProfile::info);
    if (!samePlan)
        beginResetModel();
    profile_ = profile;
    selected_ = selected;
    largestShare_ =
        profile.steps.empty() ? 0 : std::ranges::max_element(profile.steps, {}, &StepProfile::share)->share;
    if (!samePlan)
        endResetModel();
    else if (rowCount() > 0)
        emit dataChanged(index(0, 0), index(rowCount() - 1, ColumnCount - 1));
}

bool StepTableModel::isSelected(int row) const {
    return std::ranges::any_of(stepAt(row).info.nodes, [this](NodeId id) { return selected_.contains(id); });
}

int StepTableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(profile_.steps.size());
}

int StepTableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

double StepTableModel::fractionOfRuns(const StepProfile& step) const {
    return static_cast<double>(step.time.count) /
           static_cast<double>(std::max<std::int64_t>(profile_.timedLatency.count, 1));
}

QString StepTableModel::textOf(const StepProfile& step, int column) const {
    if (column == Step || column == Kernel)
        return toQt(column == Step ? step.info.shortTitle() : step.info.impl);
    if (step.time.count == 0)
        return column == Ran && profile_.timedLatency.count > 0 ? "never" : "–";
    if (column == Median)
        return toQt(formatDuration(step.time.medianNs));
    if (column == Ran && step.time.count > step.time.runs)
        return toQt(std::format("{:.4g}×", fractionOfRuns(step))); // It is in a Loop.
    return formatPercent(column == Ran ? fractionOfRuns(step) : step.share);
}

QVariant StepTableModel::sortKeyOf(int row, int column) const {
    const StepProfile& step = stepAt(row);
    switch (column) {
    case Kernel: return toQt(step.info.impl);
    case Ran: return fractionOfRuns(step);
    case Median: return step.time.medianNs;
    case Share: return step.share;
    default: return row; // The order in which they run.
    }
}

QVariant StepTableModel::data(const QModelIndex& index, int role) const {
    const StepProfile& step = stepAt(index.row());
    switch (role) {
    case Qt::DisplayRole: return textOf(step, index.column());
    case Qt::ToolTipRole: return plainToolTip(toQt(detailsOf(step)));
    case Qt::TextAlignmentRole: return alignmentOf(index.column());
    case Qt::BackgroundRole: return isSelected(index.row()) ? theme().selection : QVariant();
    case Qt::ForegroundRole:
        if (step.time.count == 0)
            return theme().faintText;
        if (index.column() == Kernel && step.info.impl == portableImpl)
            return theme().warning;
        return index.column() == Step || index.column() == Median ? theme().text : theme().mutedText;
    case sortRole: return sortKeyOf(index.row(), index.column());
    case barRole: return largestShare_ > 0 ? step.share / largestShare_ : 0;
    default: return {};
    }
}

QVariant StepTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    constexpr std::array titles{"Step", "Kernel", "Ran", "Median", "Share"};
    constexpr std::array meanings{
        "Click to list the steps in the order in which they run",
        "oneDNN's name for the code that it chose, or portable where it has none",
        "In how many of the runs its branch was taken, or how often a run calls it in a Loop",
        "Of the latest calls", "Of all the time that steps took"};
    if (orientation != Qt::Horizontal)
        return {};
    if (role == Qt::DisplayRole || role == Qt::ToolTipRole)
        return (role == Qt::DisplayRole ? titles : meanings).at(section);
    return role == Qt::TextAlignmentRole ? alignmentOf(section) : QVariant();
}

} // namespace ty::ui
