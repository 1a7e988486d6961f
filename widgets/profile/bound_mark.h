#pragma once

#include "engine/profile/roofline.h"

#include <QPointF>

class QPainter;

namespace ty::ui {

/// A disc for compute, a diamond for memory and a ring for neither, so that colour is not all that tells.
void drawBoundMark(QPainter& painter, QPointF centre, double radius, Bound bound);

} // namespace ty::ui
