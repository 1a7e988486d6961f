#pragma once

#include "widgets/run/live_run.h"

class QDockWidget;
class QMainWindow;

/// The searchable lists that pop up at the top of the window.
namespace ty::app {

/// Searches the menus, and the tabs and buttons of every panel. `reveal` shows a panel.
void offerCommands(QMainWindow& window, const std::function<void(QDockWidget*)>& reveal);

/// Opens a list of all nodes, searchable by name, operator or output shape.
void offerNodesToFind(QMainWindow& window, const ui::Document& document, const ui::LiveRun& live,
                      const std::function<void(NodeId)>& goTo);

} // namespace ty::app
