#pragma once

#include "app/commands/commands.h"

namespace ty::app {

/// What the window starts with.
struct WindowArguments {
    Path model; ///< Empty for the first example.
    RunSettings settings;
    bool followsInput = false; ///< It opens the models whose paths come on standard input.
};

/// The parts of the program that draw. Only they need Qt.
struct Desktop {
    /// Returns the exit status.
    std::function<int(const WindowArguments& arguments)> openWindow;
    std::function<void(const ModelArguments& model, const RenderArguments& arguments)> render;
};

/// Runs the command that the arguments name, or else opens the window. Returns the exit status.
int runCommandLine(int argc, char** argv, const Desktop& desktop);

} // namespace ty::app
