#pragma once

class QMainWindow;

namespace ty::app {

/// The canvas's gestures, and every key of the menu bar. It does not wait.
void showShortcutSheet(QMainWindow& window);

} // namespace ty::app
