#include "app/commands/shrink_commands.h"

#include "app/commands/host_jobs.h"
#include "app/commands/terminal.h"
#include "engine/study/comparison_text.h"

#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

/// The option that makes the cut.
std::string optionFor(const Cut& cut) {
    constexpr std::array<std::string_view, 6> flags{"--keep",       "--drop-head", "--bypass",
                                                    "--drop-layer", "--rank",      "--height"};
    const std::string_view flag = flags.at(static_cast<std::size_t>(cut.kind));
    return cut.kind == CutKind::Block || cut.kind == CutKind::Layer
               ? std::format("{} {}", flag, cut.node)
               : std::format("{} {}={}", flag, cut.node, cut.amount);
}

void listWhatCanGo(const ModelArguments& model, const SurveyJob& job, const Path& report) {
    constexpr std::size_t mostListed = 30;
    const Survey survey = runJobWhereAsked(model, job);
    printLine(std::format("A run takes {}. Each cut was judged on {}, without recovery. The least harm for "
                          "each millisecond comes first.",
                          formatDuration(survey.latencyNs), formatCount(survey.samples, "sample")));
    std::vector<Texts> rows{{"Cut", "Saves", "Weights", "Harm", "Points lost"}};
    for (const CutTrial& trial : survey.trials | std::views::take(mostListed))
        rows.push_back({optionFor(trial.cut), trial.savedNs > 0 ? formatDuration(trial.savedNs) : "nothing",
                        formatQuantity(static_cast<double>(std::max<std::int64_t>(trial.savedBytes, 0)), "B"),
                        std::format("{:.2g}", trial.harm), std::format("{:.1f}", trial.drop.points)});
    printTable("lrrrr", std::move(rows));
    if (survey.trials.size() > mostListed)
        printLine(std::format("and {} more, which --json lists", survey.trials.size() - mostListed));
    if (survey.untried > 0)
        printLine(std::format("There was no time for {}; --seconds gives more.",
                              formatCount(survey.untried, "cut")));
    if (!report.empty())
        writeReport(report, toJson(survey));
}

void printCandidates(const ShrinkResult& result) {
    std::vector<Texts> rows{{"Candidate", "Latency", "Speed-up", "Weights", "Points lost in the search"}};
    for (const Candidate& candidate : result.candidates)
        rows.push_back({candidate.title, formatDuration(candidate.latencyNs),
                        std::format("{:.2f}×", candidate.speedup),
                        formatQuantity(static_cast<double>(candidate.bytes), "B"),
                        std::format("{:.2f}", candidate.verdict.drop.points)});
    printTable("lrrrr", std::move(rows));
}

} // namespace

void prune(const ModelArguments& model, const DataSource& data, const PruneArguments& arguments) {
    if (arguments.cuts.empty() != arguments.target.empty())
        fail("give both a cut, such as --keep NODE=CHANNELS, and -o; or neither, to list what can go");
    if (!arguments.target.empty())
        requireModelExtension(arguments.target);
    Model opened = openModel(model);
    const StudiedModel studied = studiedModelOf(opened.graph, model);
    const auto secondsOr = [&](double usual) { return arguments.seconds > 0 ? arguments.seconds : usual; };
    if (arguments.cuts.empty())
        return listWhatCanGo(model, {studied, dataForJob(model, data), secondsOr(SurveyJob().seconds)},
                             arguments.report);

    const CutResult result = runJobWhereAsked(
        model, CutJob{studied, dataForJob(model, data), arguments.cuts, secondsOr(CutJob().seconds), true});
    opened.graph = result.graph;
    saveEdited(arguments.target, opened);
    if (result.timing)
        printLine("Latency " + describeLatencies(*result.timing));
    if (result.verdict)
        printLine(std::format("It {}.", result.verdict->describe()));
    if (!arguments.report.empty())
        writeReport(arguments.report, toJson(result));
}

int shrink(const ModelArguments& model, const DataSource& data, const ShrinkArguments& arguments) {
    requireModelExtension(arguments.target);
    const Model opened = openModel(model);
    ShrinkJob job = arguments.job;
    job.model = studiedModelOf(opened.graph, model);
    job.data = dataForJob(model, data);
    const auto found = [](const Candidate& candidate) {
        printNotice("found", std::format("{}: {:.2f}× as fast, and {}", candidate.title, candidate.speedup,
                                         candidate.verdict.describe()));
    };
    const ShrinkResult result = model.host.empty() ? runJob(job, {terminalObserver(), found})
                                                   : resultIn<ShrinkResult>(awaitJobOnHost(model, job));
    const Candidate& best = result.candidates.at(result.best);
    printNotices(
        "warning",
        saveModel(arguments.target, {.graph = best.graph, .metadata = opened.metadata, .data = opened.data}));
    printCandidates(result);
    printLine();
    for (const std::string& line : result.describe())
        printLine(line);
    for (const std::string& change : best.changes)
        printLine("  " + change);
    if (!arguments.report.empty())
        writeReport(arguments.report, toJson(result));
    return result.meetsBudget() ? 0 : exitLimitExceeded;
}

} // namespace ty::app
