#pragma once

#include "widgets/run/live_run.h"

class QMainWindow;

/// The searchable lists that pop up at the top of the window.
namespace ty::app {

/// Opens the command palette, which lists every enabled entry of the menu bar.
void offerCommands(QMainWindow& window);

/// Opens a list of all nodes, searchable by name, operator or output shape.
void offerNodesToFind(QMainWindow& window, const ui::Document& document, const ui::LiveRun& live,
                      const std::function<void(NodeId)>& goTo);

} // namespace ty::app
