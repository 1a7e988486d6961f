#pragma once

#include "widgets/tensors/plane_drawing.h"

/// The parts of a heat map. Each takes a window of one plane.
namespace ty::ui {

inline constexpr double heightOfTicks = 15;
double widthOfTicks(std::int64_t rows);

/// Indices at the frame's left and below it.
void drawTicks(QPainter& painter, const PlanePlacement& placement, std::int64_t rows, std::int64_t columns);

ColourRange rangeInView(const Planes& planes, const PlanePlacement& placement);

/// For a plane of one row.
void drawBars(QPainter& painter, const Planes& planes, const PlanePlacement& placement,
              const ColourRange& range);

/// Writes each element's value in its cell. False if there is no room for that.
bool drawCellValues(QPainter& painter, const Planes& planes, const PlanePlacement& placement,
                    const ColourRange& range);

/// Draws nothing unless a cell shows the element at this offset.
void outlineElement(QPainter& painter, const Planes& planes, const PlanePlacement& placement,
                    std::int64_t offset);

} // namespace ty::ui
