#pragma once

#include "widgets/run/live_run.h"

#include <QMenu>

namespace ty::app {

/// The menu for stepping and breakpoints. The toolbar and the nodes' context menu share some of its actions.
class DebugMenu : public QMenu {
public:
    DebugMenu(const ui::Document& document, ui::LiveRun& live, QWidget* parent);

    QList<QAction*> toolBarActions() const { return {step_, breakOnNonFinite_}; }
    QAction* toggleBreakpoint() const { return toggleBreakpoint_; }

private:
    void toggleBreakpointsAtSelection();
    void applyNonFiniteBreakpoint();
    void refresh();

    const ui::Document& document_;
    ui::LiveRun& live_;
    QAction* step_ = nullptr;
    QAction* stepNode_ = nullptr;
    QAction* stepBack_ = nullptr;
    QAction* toggleBreakpoint_ = nullptr;
    QAction* clearBreakpoints_ = nullptr;
    QAction* breakOnNonFinite_ = nullptr;
    QAction* allowInfinities_ = nullptr;
};

} // namespace ty::app
