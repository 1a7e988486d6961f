#include "widgets/profile/live_view.h"

#include "widgets/common/small_controls.h"

#include <QScopedValueRollback>
#include <QToolButton>

namespace ty::ui {

LiveView::LiveView(const Document& document, const LiveRun& live) : document_(document), live_(live) {
    connect(&live.store(), &ResultStore::updated, this, &LiveView::followResults);
    connect(&document, &Document::selectionChanged, this, &LiveView::followSelection);
}

void LiveView::showEvent(QShowEvent* /*event*/) {
    followResults();
    followSelection();
}

void LiveView::followResults() {
    if (!isVisible())
        return;
    const Profile& latest = live_.store().live().profile;
    const bool isNewPlan =
        !std::ranges::equal(latest.steps, profile_.steps, isSameStep, &StepProfile::info, &StepProfile::info);
    profile_ = latest;
    showResults(isNewPlan);
    if (isNewPlan)
        followSelection();
}

void LiveView::followSelection() {
    if (!isVisible())
        return;
    selected_ = document_.selection().nodes;
    for (const NodeId id : document_.selection().nodes) {
        const std::vector<NodeId> inside = document_.graph().descendantsOf(id);
        selected_.insert(inside.begin(), inside.end());
    }
    showSelection();
}

const NodeRoles& LiveView::roles() const {
    static const NodeRoles none;
    return live_.store().live().profile.steps.empty() ? none : live_.store().roles();
}

bool LiveView::isSelected(const StepInfo& step) const {
    return std::ranges::any_of(step.nodes, [this](NodeId id) { return selected_.contains(id); });
}

void LiveView::choose(const std::vector<NodeId>& ids) {
    std::vector<NodeId> existing;
    std::set<NodeId> seen;
    std::ranges::copy_if(ids, std::back_inserter(existing),
                         [&](NodeId id) { return document_.graph().contains(id) && seen.insert(id).second; });
    if (existing.empty())
        return;
    const QScopedValueRollback choosing(isChoosing_, true);
    emit nodesChosen(existing);
}

QString LiveView::whyNoTimings() const {
    const LiveResults& results = live_.store().live();
    if (document_.graph().size() == 0)
        return "Add an Input and a layer, and each step's time appears here.";
    if (!results.error.empty())
        return "The model cannot run. The Problems tab says why.";
    if (results.plan && results.plan->steps.empty())
        return document_.analysis().hasErrors()
                   ? "Nothing can run yet. The Problems tab says what is missing."
                   : "Nothing can run yet. Wire a layer to an Input.";
    return live_.isRunning() || live_.followsTraining()
               ? "Measuring…"
               : "Paused. Run once, or start the live run, to measure it.";
}

QToolButton* makeViewButton(const QString& text, const QString& objectName, const QString& toolTip) {
    QToolButton* button = makeSmallButton(text, toolTip);
    button->setObjectName(objectName);
    return button;
}

} // namespace ty::ui
