#include "app/menus/debug_menu.h"

#include "widgets/common/icons.h"

#include <algorithm>

namespace ty::app {
namespace {

bool breaksAtAll(const Breaks& breaks, const std::set<NodeId>& ids) {
    return !ids.empty() &&
           std::ranges::all_of(ids, [&](NodeId id) { return std::ranges::count(breaks.nodes, id) > 0; });
}

} // namespace

DebugMenu::DebugMenu(const ui::Document& document, ui::LiveRun& live, QWidget* parent)
    : QMenu("&Debug", parent), document_(document), live_(live) {
    step_ = addAction("Step a &primitive", Qt::Key_F10, this, [this] { live_.step(StepUnit::Primitive); });
    step_->setIconText("Step");
    step_->setIcon(ui::icon("step"));
    step_->setToolTip("F10 runs one primitive. F11 runs one node, unfused.");
    stepNode_ = addAction("Step a &node, unfused", Qt::Key_F11, this, [this] { live_.step(StepUnit::Node); });
    stepBack_ = addAction("Step &back", Qt::SHIFT | Qt::Key_F10, &live, &ui::LiveRun::stepBack);
    addSeparator();
    breakHere_ = addAction("Break &here", Qt::CTRL | Qt::Key_B, this, &DebugMenu::toggleBreaksAtSelection);
    clearBreaks_ = addAction("&Clear the breaks", this,
                             [this] { live_.setBreaks({{}, live_.debugger().breaks().nonFinite}); });
    addSeparator();
    breakOnNonFinite_ = addAction("Break on N&aN or infinity", Qt::CTRL | Qt::SHIFT | Qt::Key_B, this,
                                  &DebugMenu::applyNonFiniteBreak);
    breakOnNonFinite_->setIconText("Break on NaN");
    breakOnNonFinite_->setToolTip("Ctrl+Shift+B. Stops at the node that makes the first NaN or infinity.");
    allowInfinities_ = addAction("Let &infinities pass", this, &DebugMenu::applyNonFiniteBreak);
    for (QAction* action : {breakHere_, breakOnNonFinite_, allowInfinities_})
        action->setCheckable(true);

    connect(&live.store(), &ui::ResultStore::updated, this, &DebugMenu::refresh);
    connect(&document, &ui::Document::selectionChanged, this, &DebugMenu::refresh);
    refresh();
}

void DebugMenu::toggleBreaksAtSelection() {
    const std::set<NodeId>& selected = document_.selection().nodes;
    Breaks breaks = live_.debugger().breaks();
    const bool removes = breaksAtAll(breaks, selected);
    std::erase_if(breaks.nodes, [&](NodeId id) { return selected.contains(id); });
    if (!removes)
        breaks.nodes.insert(breaks.nodes.end(), selected.begin(), selected.end());
    live_.setBreaks(std::move(breaks));
}

void DebugMenu::applyNonFiniteBreak() {
    const NonFiniteBreak kind =
        allowInfinities_->isChecked() ? NonFiniteBreak::Nan : NonFiniteBreak::NanOrInfinity;
    live_.setBreaks(
        {live_.debugger().breaks().nodes, breakOnNonFinite_->isChecked() ? kind : NonFiniteBreak::Off});
}

void DebugMenu::refresh() {
    const Breaks& breaks = live_.debugger().breaks();
    for (QAction* action : {step_, stepNode_, breakOnNonFinite_})
        action->setEnabled(!live_.followsTraining());
    const Halt* halt = live_.store().live().halt();
    stepBack_->setEnabled(live_.debugger().stepping() && (!halt || halt->previous));
    breakHere_->setEnabled(!document_.selection().nodes.empty());
    breakHere_->setChecked(breaksAtAll(breaks, document_.selection().nodes));
    clearBreaks_->setEnabled(!breaks.nodes.empty());
    breakOnNonFinite_->setChecked(breaks.nonFinite != NonFiniteBreak::Off);
    if (breaks.nonFinite != NonFiniteBreak::Off)
        allowInfinities_->setChecked(breaks.nonFinite == NonFiniteBreak::Nan);
}

} // namespace ty::app
