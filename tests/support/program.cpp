#include "tests/support/program.h"

#include <QProcess>
#include <nlohmann/json.hpp>

namespace ty::test {

void startProgram(QProcess& process, const Path& folder, const std::string& arguments,
                  const QString& switchedOn) {
    QProcessEnvironment environment;
    environment.insert(switchedOn, "1");
    process.setProcessEnvironment(environment);
    process.setWorkingDirectory(folder.c_str());
    process.start(TENSORYARD_PROGRAM, QProcess::splitCommand(QString::fromStdString(arguments)));
}

Outcome outcomeOf(QProcess& process) {
    process.closeWriteChannel();
    const bool ended = process.waitForFinished(120'000) && process.exitStatus() == QProcess::NormalExit;
    return {ended ? process.exitCode() : -1, process.readAllStandardOutput().toStdString(),
            process.readAllStandardError().toStdString()};
}

Outcome callProgram(const Path& folder, const std::string& arguments) {
    QProcess process;
    startProgram(process, folder, arguments);
    return outcomeOf(process);
}

Json reportOf(const Path& folder, const std::string& arguments) {
    const Outcome outcome = callProgram(folder, arguments + " --json report.json");
    QTest::qVerify(outcome.status == 0, arguments.c_str(), outcome.err.c_str(), __FILE__, __LINE__);
    return outcome.status == 0 ? parseJson(readFile(folder / "report.json")) : Json::object();
}

} // namespace ty::test
