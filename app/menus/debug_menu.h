#pragma once

#include "widgets/run/live_run.h"

#include <QMenu>

namespace ty::app {

/// Stepping and breaks. The toolbar and the nodes' menu borrow some of its actions.
class DebugMenu : public QMenu {
public:
    DebugMenu(const ui::Document& document, ui::LiveRun& live, QWidget* parent);

    QList<QAction*> toolBarActions() const { return {step_, breakOnNonFinite_}; }
    QAction* breakHere() const { return breakHere_; }

private:
    void toggleBreaksAtSelection();
    void applyNonFiniteBreak();
    void refresh();

    const ui::Document& document_;
    ui::LiveRun& live_;
    QAction* step_ = nullptr;
    QAction* stepNode_ = nullptr;
    QAction* stepBack_ = nullptr;
    QAction* breakHere_ = nullptr;
    QAction* clearBreaks_ = nullptr;
    QAction* breakOnNonFinite_ = nullptr;
    QAction* allowInfinities_ = nullptr;
};

} // namespace ty::app
