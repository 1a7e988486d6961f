#pragma once

#include "engine/runtime/step.h"

#include <QColor>
#include <QRectF>

class QPainter;

namespace ty::ui {

/// How one box of the timeline looks.
struct SpanStyle {
    QRectF box;
    QColor colour;
    std::int64_t calls = 1;
    bool isMerged = false;
    bool isSelected = false;
    bool isHovered = false;
    std::optional<double> lateFromX; ///< Where it would have ended at its median, if it took far longer.
};

/// Shape tells as much as colour: a reorder is hatched, a backward step hollow, the added calls of a step in
/// a Loop have notches, and folded steps are lower.
void paintSpan(QPainter& painter, const StepInfo& step, const SpanStyle& style);

} // namespace ty::ui
