#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/core/text.h"

namespace ty::app {
namespace {

constexpr double defaultProfileSeconds = 2;

void printReport(const ProfileReport& report) {
    const Profile& profile = report.profile;
    std::vector<Texts> rows{{"Step", "Kernel", "Calls", "Median", "Share", "GFLOP/s"}};
    for (const auto& [info, time, share] : profile.steps) {
        rows.push_back(
            {info.title(), info.impl, formatCount(time.count),
             time.count > 0 ? formatDuration(time.medianNs) : "-", std::format("{:.1f}%", 100 * share),
             info.flops > 0 && time.medianNs > 0 ? std::format("{:.1f}", info.flops / time.medianNs) : ""});
    }
    printTable("llrrrr", std::move(rows));
    printLine();
    for (const auto& [id, counts] : profile.branches)
        printLine(std::format("{}: false {}, true {}", report.names.at(id), formatCount(counts[0], "time"),
                              formatCount(counts[1], "time")));
    for (const auto& [id, loop] : profile.loops)
        printLine(std::format("{}: {} in {}", report.names.at(id), formatCount(loop.turns, "turn"),
                              formatCount(loop.starts, "start")));
    const Summary& latency = profile.latency;
    printLine(std::format("Median {}, p10 {}, p90 {}, mean {}, over {}; {}", formatDuration(latency.medianNs),
                          formatDuration(latency.p10Ns), formatDuration(latency.p90Ns),
                          formatDuration(latency.meanNs()), formatCount(latency.count, "run"),
                          profile.describeTimerCost()));
    printLine(std::format("Compiled in {}; {} to warm up; {} of memory",
                          formatDuration(static_cast<double>(report.conditions.compileNs)),
                          formatCount(report.conditions.warmUpRuns, "run"),
                          formatQuantity(static_cast<double>(report.conditions.memory.total()), "B")));
    printLine(std::format("{}, {}, {}, oneDNN {}", report.conditions.machine.cpu,
                          report.conditions.machine.isa, formatCount(report.conditions.threads, "thread"),
                          report.conditions.machine.onednn));
}

} // namespace

void profile(const ModelArguments& model, const ProfileArguments& arguments) {
    Session session = openSession(openModel(model).graph, model);
    const bool limited = arguments.runs > 0 || arguments.seconds > 0;
    const ProfileReport report =
        session.profile(arguments.runs, limited ? arguments.seconds : defaultProfileSeconds);
    printReport(report);
    printNotice("warning", report.profile.caveat());
    if (!arguments.jsonFile.empty())
        blaming(arguments.jsonFile.string(), [&] { replaceFile(arguments.jsonFile, {toJson(report)}); });
}

} // namespace ty::app
