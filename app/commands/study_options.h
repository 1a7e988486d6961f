#pragma once

#include "app/commands/model_options.h"
#include "app/commands/study_commands.h"

namespace ty::app {

/// These take a command that addModelCommand made.
void addCompareOptions(CLI::App& command, ModelArguments& model, CompareArguments& arguments);
void addQuantizeOptions(CLI::App& command, QuantizeArguments& arguments);
void addSweepOptions(CLI::App& command, ModelArguments& model, SweepArguments& arguments);
void addAdviseOptions(CLI::App& command, ModelArguments& model, AdviseArguments& arguments);

} // namespace ty::app
