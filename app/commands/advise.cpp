#include "app/commands/study_commands.h"
#include "app/commands/terminal.h"
#include "engine/session/profiler.h"
#include "engine/study/advice/advice.h"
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

RemedyTrial tryRemedy(const Remedy& remedy, const Variant& model, const AdviseArguments& arguments) {
    ComparisonChoices choices;
    if (arguments.seconds > 0)
        choices.seconds = arguments.seconds;
    if (!arguments.tries)
        choices.seconds = std::min(choices.seconds, briefTrialSeconds);
    const Progress progress = terminalObserver().progress;
    RemedyTrial trial;
    try {
        Variant edited = model;
        remedy.apply(edited.graph, edited.options.settings);
        trial.comparison = compareModels({model, edited}, choices, progress);
    } catch (const Error& error) {
        trial.failure = error.what();
    }
    progress(1);
    return trial;
}

void printAdvice(const Advice& advice, const std::optional<RemedyTrial>& trial) {
    printLine();
    printLine(std::format("{} [{}]: up to {}", advice.title, advice.rule, formatDuration(advice.atStakeNs)));
    printLine("  " + advice.reason);
    printLine("  " + advice.describeAction(trial));
    if (advice.remedy && trial) {
        for (const std::string& line : trial->describe(advice.remedy->title))
            printLine("  " + line);
    }
}

Json adviceToJson(const Advice& advice, const std::optional<RemedyTrial>& trial, const Graph& graph) {
    Json json{{"rule", advice.rule},
              {"title", validUtf8(advice.title)},
              {"reason", validUtf8(advice.reason)},
              {"suggestion", validUtf8(advice.suggestion)},
              {"at_stake_ms", advice.atStakeNs / 1e6},
              {"nodes", Json::array()},
              {"remedy", nullptr}};
    for (const NodeId id : advice.nodes)
        json["nodes"].push_back(validUtf8(graph.node(id).name));
    if (const std::optional<Remedy>& remedy = advice.remedy)
        json[advice.offersRemedy(trial) ? "remedy" : "rejected_remedy"] = {
            {"title", validUtf8(remedy->title)}, {"changes", nameOf(remedy->reach)}};
    if (trial && trial->comparison)
        json["trial"] = toJson(*trial->comparison);
    else if (trial)
        json["failure"] = validUtf8(trial->failure);
    return json;
}

/// Each remedy was tried by itself, so an earlier one may have left a later one nothing to do.
void saveWithRemedies(Model model, const std::vector<Remedy>& remedies, const Path& target) {
    Texts made;
    for (const Remedy& remedy : remedies) {
        Graph edited = model.graph;
        RunSettings unused;
        try {
            remedy.apply(edited, unused);
        } catch (const Error& error) {
            printNotice("warning", std::format("“{}” is left out: {}", remedy.title, error.what()));
            continue;
        }
        if (edited != model.graph)
            made.push_back(remedy.describe());
        model.graph = std::move(edited);
    }
    model.graph.removeUnusedWeights();
    saveEdited(target, std::move(model));
    printLine();
    printLine(std::format("{} has the {} that measurably gained.", target.string(),
                          formatCount(std::ssize(made), "edit")));
    for (const std::string& line : made)
        printLine("  " + line);
}

} // namespace

void advise(const ModelArguments& model, const DataSource& data, const AdviseArguments& arguments) {
    if (!arguments.target.empty())
        requireModelExtension(arguments.target);
    const Model opened = openModel(model);
    const StudiedModel studied = studiedModelOf(opened.graph, model);
    const Variant variant =
        variantOf(studied, testedPartOf(data, studied, DataPurpose::Timing, terminalObserver()));
    const Profile profile =
        profileOf(variant, arguments.seconds > 0 ? arguments.seconds : defaultAdviceSeconds);
    const double runNs = profile.typicalNs(profile.latency);
    const std::vector<Advice> all = adviseOn(variant.graph, model.settings, profile);
    printLine(std::format("A run takes {}. {}", formatDuration(runNs),
                          all.empty() ? "No advice would save as much as 2% of that."
                                      : "The most time at stake comes first."));
    const bool tries = arguments.tries || suitsBriefTrials(runNs);
    if (!tries && !all.empty())
        printLine("No remedy has been measured, since that would take long. --try measures them.");
    Json report{{"format", "tensoryard-advice"}, {"version", 1}, {"advice", Json::array()}};
    std::map<Remedy::Key, RemedyTrial> trials;
    std::vector<Remedy> gainful;
    for (const Advice& advice : all) {
        std::optional<RemedyTrial> trial;
        if (const std::optional<Remedy>& remedy = advice.remedy; remedy && tries) {
            if (!trials.contains(remedy->key()))
                trials[remedy->key()] = tryRemedy(*remedy, variant, arguments);
            trial = trials.at(remedy->key());
            if (trial->hasGained() && remedy->reach != RemedyReach::Settings)
                gainful.push_back(*remedy);
        }
        printAdvice(advice, trial);
        report["advice"].push_back(adviceToJson(advice, trial, variant.graph));
    }
    if (!arguments.report.empty())
        writeReport(arguments.report, report);
    if (!arguments.target.empty())
        saveWithRemedies(opened, gainful, arguments.target);
}

} // namespace ty::app
