#pragma once

#include "engine/inspect/tensor_planes.h"

#include <QString>

/// Converts between an element's row-major offset and its index along each axis.
namespace ty::ui {

Extents indexAtOffset(const Extents& extents, std::int64_t offset);

/// "[0, 3, 12]"
QString formatIndex(const Extents& extents, std::int64_t offset);

/// Parses an index such as "0, 3, 12" or "[0, 3, -1]" into an offset. A single number is a flat index. Throws
/// Error.
std::int64_t parseIndex(const Extents& extents, const QString& text);

/// Describes a cell as "[0, 3, 12] = 0.25", with a note if the cell summarises a block of elements. With
/// several `channels`, the values of the same cell in the following planes are appended.
QString describeCell(const Extents& extents, const Planes& planes, std::int64_t cell, int channels = 1);

} // namespace ty::ui
