#include "app/commands/study_commands.h"
#include "app/commands/terminal.h"
#include "engine/edit/parameters.h"
#include "engine/ops/builtin.h"
#include "engine/session/profiler.h"
#include "engine/study/advice.h"
#include "engine/study/job_inputs.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

constexpr double defaultAdviceSeconds = 2;

Profile profileOf(const Variant& model, double seconds) {
    Session session(model.graph, model.options);
    return profileSession(session, 0, seconds).profile;
}

void applyRemedy(const Remedy& remedy, Graph& graph, RunSettings& settings) {
    remedy.apply(graph, settings);
    fitParameters(graph, builtinOperators());
    graph.removeUnusedWeights();
}

Json adviceToJson(const Advice& advice, const Graph& graph) {
    constexpr std::array reaches{"settings", "model", "retraining"};
    Json json{{"rule", advice.rule},
              {"title", validUtf8(advice.title)},
              {"reason", validUtf8(advice.reason)},
              {"at_stake_ms", advice.atStakeNs / 1e6},
              {"nodes", Json::array()},
              {"remedy", nullptr}};
    for (const NodeId id : advice.nodes)
        json["nodes"].push_back(validUtf8(graph.node(id).name));
    if (const std::optional<Remedy>& remedy = advice.remedy)
        json["remedy"] = {{"title", validUtf8(remedy->title)},
                          {"changes", reaches.at(static_cast<std::size_t>(remedy->reach))}};
    return json;
}

} // namespace

void advise(const ModelArguments& model, const DataSource& data, const AdviseArguments& arguments) {
    if (!arguments.target.empty())
        requireModelExtension(arguments.target);
    Model opened = openModel(model);
    const JobObserver observer = terminalObserver();
    const StudiedModel studied = studiedModelOf(opened.graph, model);
    const Variant variant = variantOf(studied, testedPartOf(data, studied, DataPurpose::Timing, observer));
    const Profile profile =
        profileOf(variant, arguments.seconds > 0 ? arguments.seconds : defaultAdviceSeconds);
    const std::vector<Advice> all = adviseOn(variant.graph, model.settings, profile);
    printLine(std::format("A run takes {}. {}", formatDuration(profile.typicalNs(profile.latency)),
                          all.empty() ? "No advice would save as much as 2% of that."
                                      : "The most time at stake comes first."));
    Json report{{"format", "tensoryard-advice"}, {"version", 1}, {"advice", Json::array()}};
    std::int64_t accepted = 0;
    for (const Advice& advice : all) {
        Json entry = adviceToJson(advice, variant.graph);
        printLine();
        printLine(
            std::format("{} [{}]: up to {}", advice.title, advice.rule, formatDuration(advice.atStakeNs)));
        printLine("  " + advice.reason);
        const std::optional<Remedy>& remedy = advice.remedy;
        if (remedy)
            printLine(std::format("  Remedy: {}. {}", remedy->title, describe(remedy->reach)));
        if (remedy && arguments.tries) {
            Variant edited = variant;
            applyRemedy(*remedy, edited.graph, edited.options.settings);
            ComparisonChoices choices;
            choices.seconds = arguments.seconds > 0 ? arguments.seconds : choices.seconds;
            const Comparison trial = compareModels({variant, edited}, choices, observer.progress);
            observer.progress(1);
            printLine("  Tried: " + trial.time.describe());
            entry["trial"] = toJson(trial);
            if (trial.time.high < 1 && remedy->reach != RemedyReach::Settings && !arguments.target.empty()) {
                applyRemedy(*remedy, opened.graph, edited.options.settings);
                ++accepted;
            }
        }
        report["advice"].push_back(std::move(entry));
    }
    if (!arguments.report.empty())
        writeReport(arguments.report, report);
    if (arguments.target.empty())
        return;
    std::erase_if(opened.positions, [&](const auto& entry) { return !opened.graph.contains(entry.first); });
    std::erase_if(opened.bends, [&](const auto& entry) { return !opened.graph.contains(entry.first.node); });
    for (const std::string& warning : saveModel(arguments.target, opened))
        printNotice("warning", warning);
    printLine(std::format("{} has the {} that measurably gained.", arguments.target.string(),
                          formatCount(accepted, "edit")));
}

} // namespace ty::app
