#include "widgets/training/routing_view.h"

#include "engine/ir/routing.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/training/branch_table.h"
#include "widgets/training/series_plot.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>

namespace ty::ui {

RoutingView::RoutingView(const TrainingRun& training)
    : training_(training),
      switches_(new QComboBox),
      loads_(new SeriesPlot("Load of each port", SeriesPlot::Unit::Share)),
      table_(new BranchTable(training)) {
    switches_->setObjectName("routedSwitch");
    switches_->setAccessibleName("Switch");
    switches_->setToolTip("The Switch whose ports are shown");
    switches_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    loads_->setObjectName("loads");
    QLabel* title = makeLabel("Routing at", "");
    title->setFont(uiFont(12, QFont::Medium));
    auto* heading = new QHBoxLayout;
    heading->addWidget(title);
    heading->addWidget(switches_);
    heading->addStretch();
    auto* plots = new QHBoxLayout;
    plots->addWidget(loads_, 1);
    plots->addWidget(table_, 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->addLayout(heading);
    column->addLayout(plots, 1);

    connect(switches_, &QComboBox::activated, this, &RoutingView::showChosen);
    connect(&training.store(), &ResultStore::trainingUpdated, this, &RoutingView::offerSwitches);
    hide();
}

void RoutingView::offerSwitches() {
    const TrainingResults& results = training_.store().training();
    const Graph& graph = training_.document().graph();
    std::set<NodeId> seen;
    if (!results.runs.empty() && !results.runs.back().steps.empty())
        std::ranges::copy(results.runs.back().steps.front().branches | std::views::keys,
                          std::inserter(seen, seen.end()));
    for (const BranchClasses& branch :
         results.test ? std::span(results.test->classesByBranch) : std::span<BranchClasses>())
        seen.insert(branch.node);
    // Switches on one predicate divide the samples alike.
    std::set<Source> predicates;
    std::vector<NodeId> offered;
    std::ranges::copy_if(seen, std::back_inserter(offered), [&](NodeId id) {
        return graph.contains(id) && graph.node(id).is(own::switchNode) &&
               predicates.insert(graph.node(id).source(predicatePort)).second;
    });
    if (std::exchange(offered_, offered) != offered) {
        const QString chosen = switches_->currentText();
        switches_->clear();
        for (const NodeId id : offered_)
            switches_->addItem(toQt(graph.node(id).name));
        switches_->setCurrentText(chosen);
    }
    setVisible(!offered_.empty());
    showChosen();
}

void RoutingView::showChosen() {
    const Graph& graph = training_.document().graph();
    const NodeId id = offered_.empty() ? topLevel : offered_.at(switches_->currentIndex());
    const Node* node = graph.contains(id) ? &graph.node(id) : nullptr;
    std::vector<std::pair<QString, SeriesPlot::Reader>> series;
    for (int port = 0; node && port < node->outputCount(); ++port) {
        series.emplace_back(
            toQt(switchPortName(choosesByIndex(*node), port)), [id, port](const StepFigures& step) {
                return step.branches.contains(id) ? std::optional(step.branches.at(id).shareOf(port))
                                                  : std::nullopt;
            });
    }
    const std::deque<TrainingCurves>& runs = training_.store().training().runs;
    loads_->present(runs.empty() ? nullptr : &runs.back(), series);
    table_->showSwitch(node);
}

} // namespace ty::ui
