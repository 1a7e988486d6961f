#pragma once

class QKeyEvent;

namespace ty::ui {

class CanvasView;

/// Up and down follow the wires, left and right go to the nearest node on that side. Shift adds to the
/// selection, and Ctrl moves it. Returns whether it was such a key.
bool handleArrowKey(CanvasView& view, const QKeyEvent& event);

} // namespace ty::ui
