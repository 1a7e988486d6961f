#pragma once

#include "app/commands/model_options.h"

namespace ty::app {

void addGenerateOptions(CLI::App& command, GenerateArguments& arguments);

} // namespace ty::app
