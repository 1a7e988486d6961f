#pragma once

#include "widgets/tensors/plane_drawing.h"

/// Functions that draw the parts of a heat map. Their `planes` argument must hold a single plane.
namespace ty::ui {

inline constexpr double heightOfTicks = 15;
double widthOfTicks(std::int64_t rows);

/// Draws row indices to the left of the frame, and column indices below it.
void drawTicks(QPainter& painter, const PlanePlacement& placement, std::int64_t rows, std::int64_t columns);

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
