#pragma once

#include "engine/session/session.h"

#include <filesystem>
#include <functional>
#include <optional>

namespace ty::app {

using WindowOpener =
    std::function<int(const std::optional<std::filesystem::path>& model, const RunSettings& settings)>;

/// Runs the command that the arguments name, or else opens the window. Returns the exit status.
int runCommandLine(int argc, char** argv, const WindowOpener& openWindow);

} // namespace ty::app
