#pragma once

#include "engine/core/os/files.h"
#include "engine/model/model.h"

namespace ty::ui {

/// Draws one body as the canvas does before a run, on white, as SVG, PNG or PDF by the path's extension.
/// Nodes without a position are laid out. Throws Error, naming the file.
void savePicture(const Path& path, Model model, NodeId scope = topLevel);

} // namespace ty::ui
