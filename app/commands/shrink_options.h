#pragma once

#include "app/commands/model_options.h"
#include "app/commands/shrink_commands.h"

namespace ty::app {

void addPruneOptions(CLI::App& command, PruneArguments& arguments);
void addShrinkOptions(CLI::App& command, ShrinkArguments& arguments);

} // namespace ty::app
