#include "app/commands/study_commands.h"
#include "app/commands/terminal.h"
#include "engine/onednn/backend.h"

#include <QProcess>
#include <QTemporaryDir>
#include <csignal>
#include <nlohmann/json.hpp>
#include <sys/prctl.h>

namespace ty::app {
namespace {

constexpr double defaultPointSeconds = 1;

/// A process can cap its instruction set only once, so each pass of each one takes a child.
void measureInChild(Sweep& sweep, const std::string& isa, const SweepArguments& arguments) {
    const QTemporaryDir scratch;
    const Path file = scratch.filePath("sweep.json").toStdString();
    writeReport(file, toJson(sweep));
    QStringList words;
    std::ranges::transform(arguments.commandLine, std::back_inserter(words), QString::fromStdString);
    words.insert(1, QString::fromStdString("--continue=" + file.string()));
    words.insert(1, QString::fromStdString("--capped-to=" + isa));
    QProcess child;
    child.setChildProcessModifier([] { ::prctl(PR_SET_PDEATHSIG, SIGKILL); });
    child.start(QString::fromStdString(realPath("/proc/self/exe").string()), words);
    if (!child.waitForFinished(-1) || child.exitStatus() != QProcess::NormalExit || child.exitCode() != 0)
        fail("the pass for {} failed: {}", isa, trimmed(child.readAllStandardError().toStdString()));
    sweep = sweepFromJson(parseJson(readFile(file)));
}

void printSweep(const Sweep& sweep) {
    std::vector<Texts> rows(1);
    std::ranges::transform(sweep.axes, std::back_inserter(rows[0]), &SweepAxis::name);
    rows[0].insert(rows[0].end(), {"Latency", "Passes", "Samples/s", "Memory", "Accuracy", ""});
    for (const SweepPoint& point : sweep.points) {
        Texts& row = rows.emplace_back(point.values);
        if (point.latenciesNs.empty()) {
            row.insert(row.end(), {"", "", "", "", "", point.error});
            continue;
        }
        const auto [fastestNs, slowestNs] = std::ranges::minmax(point.latenciesNs);
        row.insert(row.end(),
                   {formatDuration(point.latencyNs()),
                    formatDuration(fastestNs) + " to " + formatDuration(slowestNs),
                    formatRate(point.samplesPerSecond()),
                    formatQuantity(static_cast<double>(point.bytes), "B"),
                    point.accuracy ? std::format("{:.2f}%", 100 * *point.accuracy) : "", point.remark()});
    }
    printTable(std::string(sweep.axes.size() + 5, 'r') + "l", std::move(rows));
}

} // namespace

void sweep(const ModelArguments& model, const DataArguments& data, const SweepArguments& arguments) {
    const bool isChild = !arguments.continued.empty();
    if (isChild)
        onednn::capInstructionSet(arguments.cappedTo);
    const Graph graph = openModel(model).graph;
    const std::optional<DataPart> tested = testedPartOf(data, graph, model, DataPurpose::Scoring);
    const Contender contender = contenderOf(graph, model, tested);
    const Grader grade = tested ? graderFor(*tested, data) : Grader();
    const double seconds = (arguments.seconds > 0 ? arguments.seconds : defaultPointSeconds) / sweepPasses;
    const auto isaAxis = std::ranges::find(arguments.axes, SweepKind::InstructionSet, &SweepAxis::kind);
    if (isChild) {
        Sweep sofar = sweepFromJson(parseJson(readFile(arguments.continued)));
        for (SweepPoint& point : sofar.points) {
            if (point.values.at(isaAxis - arguments.axes.begin()) == arguments.cappedTo)
                measurePoint(contender, sofar.axes, seconds, grade, point);
        }
        return writeReport(arguments.continued, toJson(sofar));
    }

    Sweep result = planSweep(contender.graph, arguments.axes);
    const bool takesChildren = isaAxis != arguments.axes.end();
    const std::size_t parts = takesChildren ? isaAxis->values.size() : result.points.size();
    for (std::size_t turn = 0; turn < sweepPasses * parts; ++turn) {
        arguments.progress()(static_cast<double>(turn) / static_cast<double>(sweepPasses * parts));
        if (takesChildren)
            measureInChild(result, isaAxis->values[turn % parts], arguments);
        else
            measurePoint(contender, result.axes, seconds, grade, result.points[turn % parts]);
    }
    arguments.progress()(1);
    if (std::ranges::all_of(result.points, [](const SweepPoint& point) { return point.latenciesNs.empty(); }))
        fail("no point could be run: {}", result.points.front().error);
    printSweep(result);
    if (!arguments.report.empty())
        writeReport(arguments.report, toJson(result));
    if (!arguments.table.empty())
        blaming(arguments.table.string(), [&] { replaceFile(arguments.table, {toCsv(result)}); });
}

} // namespace ty::app
