#pragma once

#include <QStringList>

namespace ty::ui {

/// Where and how a worker is started. It is the user's choice alone: no file holds one.
struct WorkerPlace {
    QString host;           ///< As ssh knows it. Empty for this machine.
    QString instructionSet; ///< Empty for the widest.

    bool isRemote() const { return !host.isEmpty(); }

    /// The program and its arguments. `program` is this one, on this machine. Throws Error for a bad host.
    QStringList commandLine(const QString& program) const;
    bool operator==(const WorkerPlace&) const = default;
};

/// Throws Error unless it is a name or an address, with or without a user. So it can be neither an option of
/// ssh's nor a command, even where ssh's configuration hands it to a shell.
void checkHost(const QString& host);

} // namespace ty::ui
