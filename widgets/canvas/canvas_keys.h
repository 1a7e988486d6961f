#pragma once

class QKeyEvent;

namespace ty::ui {

class CanvasView;

/// Up and Down select along the wires; Left and Right select the nearest node on that side. Shift extends the
/// selection, and Ctrl moves the selected nodes. Returns false if the key is not an arrow key.
bool handleArrowKey(CanvasView& view, const QKeyEvent& event);

} // namespace ty::ui
