#pragma once

#include "app/commands/commands.h"

namespace ty::app {

/// The render command. It draws the canvas without a display.
void render(const ModelArguments& model, const RenderArguments& arguments);

} // namespace ty::app
