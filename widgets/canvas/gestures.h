#pragma once

#include "widgets/canvas/canvas_scene.h"

namespace ty::ui {

class CanvasView;

/// How near to a wire a click must be.
inline constexpr double wireReachPixels = 6;

/// One drag, from press to release. Destroying it unfinished cancels it. Points are in the scene.
class Gesture {
public:
    virtual ~Gesture() = default;

    /// Called only after the pointer has moved past the drag threshold.
    virtual void move(QPointF point) = 0;

    /// `wasDragged` is false for a plain click. Makes at most one edit.
    virtual void finish(bool wasDragged) = 0;

    /// Draws over the scene.
    virtual void paint(QPainter& /*painter*/) const {}
};

/// Chooses the gesture for a press by what is under it, and updates the selection.
std::unique_ptr<Gesture> beginGesture(CanvasView& view, QPointF point, Qt::MouseButton button,
                                      Qt::KeyboardModifiers modifiers);

/// Drags a new wire from a port or, at a wired input, drags the end of the existing wire away.
std::unique_ptr<Gesture> beginWiring(CanvasView& view, const PortHit& port);

} // namespace ty::ui
