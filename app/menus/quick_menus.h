#pragma once

#include "widgets/run/live_run.h"

class QMainWindow;

/// The searchable lists that pop up at the top of the window.
namespace ty::app {

/// Every entry of the menu bar that can be chosen now.
void offerCommands(QMainWindow& window);

/// Every node, by its name, its operator or the shape of its result.
void offerNodesToFind(QMainWindow& window, const ui::Document& document, const ui::LiveRun& live,
                      const std::function<void(NodeId)>& goTo);

} // namespace ty::app
