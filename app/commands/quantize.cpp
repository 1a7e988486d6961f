#include "app/commands/study_commands.h"
#include "app/commands/terminal.h"
#include "engine/onednn/backend.h"
#include "engine/study/verdicts.h"

#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

constexpr double defaultQuantiseSeconds = 2;
constexpr std::size_t defaultCalibrationRuns = 128;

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
Both<std::optional<double>> accuraciesOf(const Both<Contender>& models, const DataArguments& data,
                                         const std::vector<std::int64_t>& samples) {
    try {
        const DataSet scored = openDataSet(pathOf(data), models[0].graph, data.choices, DataPurpose::Scoring);
        if (const Grader grade = graderFor({scored.tested().inputs, scored.tested().labels, samples}, data))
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
    const std::size_t most = arguments.mostSamples.value_or(defaultCalibrationRuns);
    const std::optional<DataSet> samples =
        data.path.empty() ? std::nullopt : std::optional(openData(data, graph, DataPurpose::Running));
    const std::vector<NamedInputs> runs =
        samples ? calibrationRunsOf(samples->training, graph, most) : calibrationRunsOf(graph, most);
    const Progress progress = arguments.progress();
    Quantisation result =
        quantise(graph, model.settings, runs, choices, [&](double done) { progress(0.5 * done); });
    const auto& [rough, report] = result;
    printNotices("warning", saveModel(arguments.target, {.graph = rough, .metadata = opened.metadata}));

    DataPart tested = samples ? samples->tested() : DataPart();
    if (arguments.mostSamples && tested.samples.size() > most) {
        tested.samples = shuffled(tested.samples, "grading");
        tested.samples.resize(most);
    }
    measureAgreement(result, graph, model.settings,
                     samples ? runsOf(tested, dataInputsOf(graph)) : runsOf(graph, {}),
                     [&](double done) { progress(0.5 + 0.3 * done); });
    const Both<Contender> models{contenderOn(graph, model.settings, runs[0]),
                                 contenderOn(rough, model.settings, runs[0])};
    const Comparison timing =
        compareLatencies(models, arguments.seconds > 0 ? arguments.seconds : defaultQuantiseSeconds,
                         [&](double done) { progress(0.8 + 0.19 * done); });
    const Both<std::optional<double>> accuracies =
        samples ? accuraciesOf(models, data, tested.samples) : Both<std::optional<double>>();
    progress(1);

    for (const std::string& line : report.describe())
        printLine(line);
    printLine();
    printWorstLayers(report);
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
