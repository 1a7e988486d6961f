#pragma once

#include "engine/inspect/tensor_planes.h"

#include <QString>

/// An element's place in a tensor: its row-major offset, or its index along each axis.
namespace ty::ui {

Extents indexAtOffset(const Extents& extents, std::int64_t offset);

/// "[0, 3, 12]"
QString formatIndex(const Extents& extents, std::int64_t offset);

/// The offset of "0, 3, 12" or "[0, 3, -1]". One number counts through all the elements. Throws Error.
std::int64_t parseIndex(const Extents& extents, const QString& text);

/// "[0, 3, 12] = 0.25" for a row-major cell, with a note if it stands for a block. The values of the next
/// `channels` − 1 planes follow its own.
QString describeCell(const Extents& extents, const Planes& planes, std::int64_t cell, int channels = 1);

} // namespace ty::ui
