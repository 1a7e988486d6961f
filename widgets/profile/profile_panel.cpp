#include "widgets/profile/profile_panel.h"

#include "widgets/canvas/size_range_bar.h"
#include "widgets/common/text_field.h"
#include "widgets/common/theme.h"
#include "widgets/profile/latency_summary.h"
#include "widgets/profile/role_bar.h"
#include "widgets/profile/step_card.h"
#include "widgets/profile/step_table.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QScopedValueRollback>
#include <QToolButton>

namespace ty::ui {
namespace {

/// The grouping combo box lists the values of GroupBy in order, followed by the deeper module levels.
constexpr int firstModuleEntry = static_cast<int>(GroupBy::Module);
constexpr int deepestModules = 8;

} // namespace

ProfilePanel::ProfilePanel(const Document& document, const LiveRun& live)
    : LiveView(document, live),
      summary_(new LatencySummary),
      roles_(new RoleBar),
      filter_(new TextField),
      grouping_(new QComboBox),
      steps_(new StepTableModel(profile(), this)),
      table_(new StepTable(*steps_)),
      card_(new StepCard) {
    // Only the widgets above and below the table need margins. The table has its own padding and scroll bar.
    auto* above = new QVBoxLayout;
    above->setContentsMargins(6, 0, 10, 0);
    above->setSpacing(6);
    above->addWidget(summary_);
    above->addWidget(roles_);
    above->addWidget(new SizeRangeBar(live.store()));
    above->addLayout(makeControls());
    auto* below = new QVBoxLayout;
    below->setContentsMargins(0, 0, 6, 0);
    below->addWidget(card_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 7, 2, 6);
    column->setSpacing(2);
    column->addLayout(above);
    column->addWidget(table_, 1);
    column->addLayout(below);

    connect(summary_, &LatencySummary::momentChosen, this, &ProfilePanel::momentChosen);
    connect(roles_, &RoleBar::clicked, this, [this] {
        grouping_->setCurrentIndex(
            static_cast<int>(chosenGrouping().by == GroupBy::Role ? GroupBy::Step : GroupBy::Role));
    });
    connect(summary_, &LatencySummary::pathChosen, this,
            [this](const std::vector<NodeId>& switches) { choose(switches); });
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &ProfilePanel::chooseSelectedRows);
    connect(table_, &QTableView::clicked, this, &ProfilePanel::chooseSelectedRows);
    connect(table_, &QTableView::activated, this, &ProfilePanel::chooseSelectedRows);
}

QLayout* ProfilePanel::makeControls() {
    filter_->setObjectName("stepFilter");
    filter_->setAccessibleName("Filter the steps");
    filter_->setPlaceholderText("Filter by name, kind or kernel");
    filter_->setClearButtonEnabled(true);
    connect(filter_, &QLineEdit::textChanged, this, [this](const QString& text) {
        steps_->setFilter(text);
        showHint();
        showSelection();
    });

    grouping_->setObjectName("grouping");
    grouping_->setAccessibleName("Group the steps");
    grouping_->addItems({"By step", "By node", "By operator", "By role", "By module"});
    grouping_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    grouping_->setMaxVisibleItems(firstModuleEntry + deepestModules);
    connect(grouping_, &QComboBox::currentIndexChanged, this, [this] {
        steps_->regroup(document().graph(), chosenGrouping(), roles());
        showSelection();
    });

    QToolButton* columns = makeViewButton("Columns", "columns", "More appear as the panel widens");
    columns->setMenu(table_->columnMenu());
    columns->setPopupMode(QToolButton::InstantPopup);

    auto* row = new QHBoxLayout;
    for (QWidget* control : std::initializer_list<QWidget*>{filter_, grouping_, columns}) {
        control->setFont(uiFont(12));
        control->setFixedHeight(23);
        row->addWidget(control);
    }
    return row;
}

/// Lists the module depths that the profile has. The chosen depth is always kept, because an edit briefly
/// empties the profile.
void ProfilePanel::offerGroupings() {
    const int depth = std::clamp(moduleDepthOf(profile()), chosenGrouping().depth, deepestModules);
    while (grouping_->count() > firstModuleEntry + depth)
        grouping_->removeItem(grouping_->count() - 1);
    while (grouping_->count() < firstModuleEntry + depth)
        grouping_->addItem(QString("By module, %1 deep").arg(grouping_->count() - firstModuleEntry + 1));
}

Grouping ProfilePanel::chosenGrouping() const {
    const int entry = grouping_->currentIndex();
    return {static_cast<GroupBy>(std::min(entry, firstModuleEntry)),
            std::max(entry - firstModuleEntry, 0) + 1};
}

void ProfilePanel::showResults(bool isNewPlan) {
    if (isNewPlan) {
        steps_->regroup(document().graph(), chosenGrouping(), roles());
        if (!profile().steps.empty())
            offerGroupings();
    }
    // Rows stay where they are while the pointer is over them, so that a click hits the row it aimed at.
    steps_->measure(live().store().ceilings(), table_->viewport()->underMouse() && !isNewPlan);
    if (profile().timedLatency.count > 0)
        table_->setHasControlFlow(profile().hasBranches() || !profile().loops.empty());
    summary_->showResults(live());
    // The bar stays through an edit, or the table under it would jump.
    if (profile().timedLatency.count > 0 || document().graph().size() == 0)
        roles_->setTotals(totalsByRole(profile(), roles()));
    showPause();
    showHint();
    showCard();
}

void ProfilePanel::showPause() {
    const std::optional<Capture>& capture = live().store().live().capture;
    const std::optional<std::int64_t> step = capture && capture->pause ? capture->pause->step : std::nullopt;
    const std::optional<int> row = steps_->setPausedStep(step);
    if (std::exchange(pausedStep_, step) != step && row)
        table_->revealRow(*row);
}

void ProfilePanel::showHint() {
    table_->setHint(steps_->unfilteredCount() > 0 ? "No step matches. Clear the filter to see them all."
                                                  : whyNoTimings());
}

void ProfilePanel::showSelection() {
    // Rows that the user has just picked stay as they are, though their nodes may have other rows too.
    if (isChoosing() && table_->hasFocus())
        return;
    std::vector<int> rows;
    for (int row = 0; row < steps_->rowCount(); ++row) {
        if (std::ranges::any_of(steps_->rowAt(row).group().steps,
                                [this](std::size_t step) { return isSelected(profile().steps[step].info); }))
            rows.push_back(row);
    }
    const QScopedValueRollback showing(isShowingSelection_, true);
    table_->selectRows(rows);
    showCard();
    if (!rows.empty())
        table_->revealRow(rows.front());
}

void ProfilePanel::showCard() {
    std::vector<int> rows = table_->selectedRows();
    const bool hasSelection = !rows.empty();
    for (int row = 0; !hasSelection && row < steps_->rowCount(); ++row) {
        if (steps_->rowAt(row).share() > 0)
            rows.push_back(row);
    }
    if (rows.empty()) {
        card_->setDetails(std::nullopt, false);
        return;
    }
    const int largest = std::ranges::max(rows, {}, [this](int row) { return steps_->rowAt(row).share(); });
    StepDetails account = steps_->detailsAt(largest);
    const std::vector<std::size_t>& steps = steps_->rowAt(largest).group().steps;
    const std::optional<Capture>& capture = live().store().live().capture;
    if (capture && steps.size() == 1 && steps[0] < capture->sampleFacts.steps.size())
        account.kernel = describeKernelAtSample(capture->sampleFacts.steps[steps[0]]);
    if (steps_->grouping().by == GroupBy::Module && grouping_->count() == firstModuleEntry + 1 &&
        moduleDepthOf(profile()) == 0)
        account.kernel = "This model has no modules. Select nodes and press Ctrl+G to make one.";
    if (steps_->grouping().by == GroupBy::Role && roles().empty())
        account.kernel = "Roles are those of a transformer, and this model has no such layers.";
    card_->setDetails(account, hasSelection);
}

void ProfilePanel::chooseSelectedRows() {
    if (isShowingSelection_)
        return;
    std::vector<NodeId> ids;
    for (const int row : table_->selectedRows()) {
        const StepGroup& group = steps_->rowAt(row).group();
        if (const Node* module = document().graph().findNode(group.module); module && module->hasBody()) {
            ids.push_back(module->id);
            continue;
        }
        for (const std::size_t step : group.steps)
            ids.push_back(profile().steps[step].info.nodes.front());
    }
    showCard();
    choose(ids);
}

void ProfilePanel::resizeEvent(QResizeEvent* /*event*/) { card_->setCompact(height() < 350); }

} // namespace ty::ui
