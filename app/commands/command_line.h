#pragma once

#include "app/commands/commands.h"

namespace ty::app {

/// The parts of the program that draw. Only they need Qt.
struct Desktop {
    /// Returns the exit status.
    std::function<int(const std::optional<Path>& model, const RunSettings& settings)> openWindow;
    std::function<void(const ModelArguments& model, const RenderArguments& arguments)> render;
};

/// Runs the command that the arguments name, or else opens the window. Returns the exit status.
int runCommandLine(int argc, char** argv, const Desktop& desktop);

} // namespace ty::app
