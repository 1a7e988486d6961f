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
    /// Set for a step that took far longer than usual: the x at which its median time would have ended.
    std::optional<double> overrunFromX;
};

/// Paints one box of the timeline. A reorder is hatched, a backward step is hollow, a step that a Loop called
/// repeatedly has notches, and a box of merged steps is less tall.
void paintSpan(QPainter& painter, const StepInfo& step, const SpanStyle& style);

} // namespace ty::ui
