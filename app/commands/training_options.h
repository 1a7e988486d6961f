#pragma once

#include "app/commands/commands.h"

#include <CLI/CLI.hpp>

namespace ty::app {

/// Returns the --data option.
CLI::Option* addDataOptions(CLI::App& command, DataSource& arguments);
void addTrainingSettings(CLI::App& command, TrainingSettings& settings);
void addFreezingOptions(CLI::App& command, Texts& frozen, Texts& unfrozen);
CLI::Option* addRunsFolderOption(CLI::App& command, Path& folder);
void addTrainingOptions(CLI::App& command, TrainArguments& arguments);

/// After parsing, sets the defaults that depend on other options.
void settleTrainingOptions(const CLI::App& command, TrainArguments& arguments);

} // namespace ty::app
