#pragma once

#include "engine/core/text.h"

namespace ty {

/// Where and how a worker is started. It is the user's choice alone: no file holds one.
struct WorkerLocation {
    std::string host;           ///< As ssh knows it. Empty for this machine.
    std::string instructionSet; ///< Empty for the widest.

    bool isRemote() const { return !host.empty(); }

    /// The program and its arguments. `program` is this one, on this machine. Throws Error for a bad host.
    Texts commandLine(const std::string& program) const;

    /// Why the worker ended, from the signal that killed it or else its exit status, and from what ssh said.
    std::string describeExit(bool wasKilled, int code, std::string_view errorOutput) const;

    bool operator==(const WorkerLocation&) const = default;
};

/// Throws Error unless it is a name or an address, with or without a user. So it can be neither an option of
/// ssh's nor a command, even where ssh's configuration hands it to a shell.
void checkHost(std::string_view host);

} // namespace ty
