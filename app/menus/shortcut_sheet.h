#pragma once

class QMainWindow;

namespace ty::app {

/// Opens a non-modal dialog that lists the canvas's gestures and every shortcut of the menu bar.
void showShortcutSheet(QMainWindow& window);

} // namespace ty::app
