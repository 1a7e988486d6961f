#include "app/menus/debug_menu.h"

#include "widgets/common/icons.h"

#include <algorithm>

namespace ty::app {
namespace {

bool haveBreakpoints(const Breakpoints& breakpoints, const std::set<NodeId>& ids) {
    return !ids.empty() &&
           std::ranges::all_of(ids, [&](NodeId id) { return std::ranges::count(breakpoints.nodes, id) > 0; });
}

} // namespace

DebugMenu::DebugMenu(const ui::Document& document, ui::LiveRun& live, QWidget* parent)
    : QMenu("&Debug", parent), document_(document), live_(live) {
    step_ = addAction("Step a &primitive", Qt::Key_F10, this, [this] { live_.step(StepUnit::Primitive); });
    step_->setIcon(ui::icon("step"));
    step_->setToolTip("Step a primitive (F10). F11 runs one node, unfused.");
    stepNode_ = addAction("Step a &node, unfused", Qt::Key_F11, this, [this] { live_.step(StepUnit::Node); });
    stepBack_ = addAction("Step &back", Qt::SHIFT | Qt::Key_F10, &live, &ui::LiveRun::stepBack);
    addSeparator();
    toggleBreakpoint_ =
        addAction("Toggle breakpoin&t", Qt::CTRL | Qt::Key_B, this, &DebugMenu::toggleBreakpointsAtSelection);
    clearBreakpoints_ = addAction("&Clear the breakpoints", this, [this] {
        live_.setBreakpoints({{}, live_.debugger().breakpoints().nonFinite});
    });
    addSeparator();
    breakOnNonFinite_ = addAction("Break on N&aN or infinity", Qt::CTRL | Qt::SHIFT | Qt::Key_B, this,
                                  &DebugMenu::applyNonFiniteBreakpoint);
    breakOnNonFinite_->setIcon(ui::icon("break"));
    breakOnNonFinite_->setIconVisibleInMenu(false);
    breakOnNonFinite_->setToolTip(
        "Break on NaN (Ctrl+Shift+B). Stops at the node that makes the first NaN or infinity.");
    allowInfinities_ = addAction("Let &infinities pass", this, &DebugMenu::applyNonFiniteBreakpoint);
    for (QAction* action : {toggleBreakpoint_, breakOnNonFinite_, allowInfinities_})
        action->setCheckable(true);

    connect(&live.store(), &ui::ResultStore::updated, this, &DebugMenu::refresh);
    connect(&document, &ui::Document::selectionChanged, this, &DebugMenu::refresh);
    refresh();
}

void DebugMenu::toggleBreakpointsAtSelection() {
    const std::set<NodeId>& selected = document_.selection().nodes;
    Breakpoints breakpoints = live_.debugger().breakpoints();
    const bool removes = haveBreakpoints(breakpoints, selected);
    std::erase_if(breakpoints.nodes, [&](NodeId id) { return selected.contains(id); });
    if (!removes)
        breakpoints.nodes.insert(breakpoints.nodes.end(), selected.begin(), selected.end());
    live_.setBreakpoints(std::move(breakpoints));
}

void DebugMenu::applyNonFiniteBreakpoint() {
    const NonFiniteBreakpoint kind =
        allowInfinities_->isChecked() ? NonFiniteBreakpoint::Nan : NonFiniteBreakpoint::NanOrInfinity;
    live_.setBreakpoints({live_.debugger().breakpoints().nodes,
                          breakOnNonFinite_->isChecked() ? kind : NonFiniteBreakpoint::Off});
}

void DebugMenu::refresh() {
    const Breakpoints& breakpoints = live_.debugger().breakpoints();
    for (QAction* action : {step_, stepNode_, breakOnNonFinite_})
        action->setEnabled(!live_.followsTraining());
    const Pause* pause = live_.store().live().pause();
    stepBack_->setEnabled(live_.debugger().stepping() && (!pause || pause->previous));
    toggleBreakpoint_->setEnabled(!document_.selection().nodes.empty());
    toggleBreakpoint_->setChecked(haveBreakpoints(breakpoints, document_.selection().nodes));
    clearBreakpoints_->setEnabled(!breakpoints.nodes.empty());
    breakOnNonFinite_->setChecked(breakpoints.nonFinite != NonFiniteBreakpoint::Off);
    if (breakpoints.nonFinite != NonFiniteBreakpoint::Off)
        allowInfinities_->setChecked(breakpoints.nonFinite == NonFiniteBreakpoint::Nan);
}

} // namespace ty::app
