#pragma once

#include "widgets/tensors/plane_drawing.h"

/// Functions that draw the parts of a heat map. Their `planes` argument must hold a single plane.
namespace ty::ui {

/// One axis of a heat map. Its ticks show the names, if it has any, and otherwise indices.
struct TickedAxis {
    std::int64_t size = 1;
    const Texts* names = nullptr;
};

/// The room that ticks need to the left of the frame, and below it.
double widthOfTicks(const TickedAxis& rows);
double heightOfTicks(const TickedAxis& columns);

void drawTicks(QPainter& painter, const PlanePlacement& placement, const TickedAxis& rows,
               const TickedAxis& columns);

ColourRange rangeInView(const Planes& planes, const PlanePlacement& placement);

/// Draws a plane of one row as a bar chart.
void drawBars(QPainter& painter, const Planes& planes, const PlanePlacement& placement,
              const ColourRange& range);

/// Writes each element's value in its cell. False if there is no room for that.
bool drawCellValues(QPainter& painter, const Planes& planes, const PlanePlacement& placement,
                    const ColourRange& range);

/// Draws nothing unless a cell shows the element at this offset.
void outlineElement(QPainter& painter, const Planes& planes, const PlanePlacement& placement,
                    std::int64_t offset);

} // namespace ty::ui
