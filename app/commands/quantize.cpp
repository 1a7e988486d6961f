#include "app/commands/study_commands.h"
#include "app/commands/terminal.h"
#include "engine/onednn/backend.h"
#include "engine/study/verdicts.h"

#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

constexpr double defaultQuantiseSeconds = 2;

void printWorstLayers(const QuantisationReport& report) {
    constexpr std::size_t mostListed = 10;
    std::vector<QuantisedLayer> layers = report.layers;
    std::ranges::stable_sort(layers, std::greater(), &QuantisedLayer::ownError);

    std::vector<Texts> rows{{"Layer", "Form", "Own error", "Error so far"}};
    for (const auto& [name, form, ownError] : layers | std::views::take(mostListed))
        rows.push_back(
            {name, std::string(nameOf(form)), ownError ? formatRelativeError(*ownError) : "",
             report.nodeErrors.contains(name) ? formatRelativeError(report.nodeErrors.at(name)) : ""});
    printTable("llrr", std::move(rows));
    if (layers.size() > mostListed)
        printLine(std::format("and {} with less, which --json lists", layers.size() - mostListed));
    printLine();
}

/// Without those for inputs that only the loss reads.
Contender contenderOn(const Graph& graph, const RunSettings& settings, const NamedInputs& inputs) {
    Contender contender{graph, {settings}};
    for (const Node* input : graph.nodesOf("Input")) {
        if (const auto given = inputs.find(interfaceName(*input)); given != inputs.end())
            contender.options.inputs.tensors.insert(*given);
    }
    return contender;
}

/// The quantised model is written by now, so labels that do not suit it only cost this figure.
Both<std::optional<double>> accuraciesOf(const Both<Contender>& models, const DataArguments& data) {
    constexpr std::size_t mostGraded = 2'000;
    try {
        if (const Grader grade = graderFor(data, models[0].graph, mostGraded))
            return {grade(models[0], 1), grade(models[1], 1)};
    } catch (const Error& error) {
        printNotice("note", std::string("accuracy was not measured: ") + error.what());
    }
    return {};
}

} // namespace

void quantize(const ModelArguments& model, const DataArguments& data, const QuantizeArguments& arguments) {
    requireModelExtension(arguments.target);
    const Model opened = openModel(model);
    Graph graph = opened.graph;
    applyShapes(graph, model.choices);
    QuantiseChoices choices = arguments.choices;
    if (arguments.weightBits == 0)
        choices.largestWeightStep = onednn::narrowAbilities().largestWeightStep();
    else if (arguments.weightBits == 7)
        choices.largestWeightStep = largestSevenBitWeight;
    const CalibrationData calibration =
        readCalibrationData(pathOf(data), graph, data.choices, arguments.mostSamples);
    const std::vector<NamedInputs>& runs = calibration.runs;
    const Progress progress = arguments.progress();
    const auto [rough, report] =
        quantise(graph, model.settings, runs, choices, [&](double done) { progress(0.8 * done); });
    for (const std::string& warning :
         saveModel(arguments.target, {.graph = rough, .metadata = opened.metadata}))
        printNotice("warning", warning);

    const Both<Contender> models{contenderOn(graph, model.settings, runs[0]),
                                 contenderOn(rough, model.settings, runs[0])};
    const Comparison timing =
        compareLatencies(models, arguments.seconds > 0 ? arguments.seconds : defaultQuantiseSeconds,
                         [&](double done) { progress(0.8 + 0.19 * done); });
    const Both<std::optional<double>> accuracies =
        calibration.hasLabels ? accuraciesOf(models, data) : Both<std::optional<double>>();
    progress(1);

    printWorstLayers(report);
    for (const std::string& line : report.describe())
        printLine(line);
    Json json = toJson(report);
    if (const auto [before, after] = accuracies; before && after) {
        printLine(describeAccuracies(*before, *after));
        json["accuracy"] = {*before, *after};
    }
    printLine("Weights " + describeAmounts(static_cast<double>(report.weightBytes[0]),
                                           static_cast<double>(report.weightBytes[1]), "B"));
    printLine("Latency " + describeLatencies(timing));
    json["timing"] = toJson(timing);
    if (!arguments.report.empty())
        writeReport(arguments.report, json);
}

} // namespace ty::app
