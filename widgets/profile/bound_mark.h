#pragma once

#include "engine/profile/roofline.h"

#include <QPointF>

class QPainter;

namespace ty::ui {

/// Draws a disc for a compute-bound step, a diamond for a memory-bound step and a ring for neither, so that
/// the marks differ by more than colour.
void drawBoundMark(QPainter& painter, QPointF centre, double radius, Bound bound);

} // namespace ty::ui
