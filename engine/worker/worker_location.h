#pragma once

#include "engine/core/text.h"

namespace ty {

/// Where and how a worker is started. Only the user chooses this; it is never read from a file.
struct WorkerLocation {
    std::string host;           ///< The host name given to ssh. Empty for this machine.
    std::string instructionSet; ///< Empty for the widest.

    bool isRemote() const { return !host.empty(); }

    /// Returns the command that starts the worker. `program` is the path of this executable, used for a local
    /// worker. Throws Error for a bad host.
    Texts commandLine(const std::string& program) const;

    /// Why the worker ended, from the signal that killed it or else its exit status, and from what ssh said.
    std::string describeExit(bool wasKilled, int code, std::string_view errorOutput) const;

    bool operator==(const WorkerLocation&) const = default;
};

/// Throws Error unless `host` is a name or an address, optionally with a user. It then cannot act as an ssh
/// option or a command, even if ssh's configuration passes it to a shell.
void checkHost(std::string_view host);

} // namespace ty
