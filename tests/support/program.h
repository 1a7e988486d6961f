#pragma once

#include "engine/io/document/graph_json.h"
#include "tests/support/suite.h"

class QProcess;

namespace ty::test {

struct Outcome {
    int status;
    std::string out;
    std::string err;
};

/// Starts the program in a folder, with no display, and with only one variable, which is set to 1.
void startProgram(QProcess& process, const Path& folder, const std::string& arguments,
                  const QString& switchedOn = "TENSORYARD_TEST");

/// The status is −1 if it was killed.
Outcome outcomeOf(QProcess& process);
Outcome callProgram(const Path& folder, const std::string& arguments);

/// What a command that succeeds writes with --json.
Json reportOf(const Path& folder, const std::string& arguments);

} // namespace ty::test
