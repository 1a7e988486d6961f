#include "app/commands/host_jobs.h"
#include "app/commands/terminal.h"
#include "engine/model/generation_settings.h"
#include "engine/study/comparison_text.h"

#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

void printWorstLayers(const QuantisationReport& report) {
    constexpr std::size_t mostListed = 10;
    std::vector<QuantisedLayer> layers = report.layers;
    std::ranges::stable_sort(layers, std::greater(), &QuantisedLayer::ownError);

    std::vector<Texts> rows{{"Layer", "Form", "Own error", report.nodeErrors.empty() ? "" : "Error so far"}};
    for (const auto& [name, form, ownError] : layers | std::views::take(mostListed))
        rows.push_back(
            {name, std::string(nameOf(form)), ownError ? formatRelativeError(*ownError) : "",
             report.nodeErrors.contains(name) ? formatRelativeError(report.nodeErrors.at(name)) : ""});
    printTable("llrr", std::move(rows));
    if (layers.size() > mostListed)
        printLine(std::format("and {} with less, which --json lists", layers.size() - mostListed));
    printLine();
}

} // namespace

int quantize(const ModelArguments& model, const DataSource& data, const QuantizeArguments& arguments) {
    requireModelExtension(arguments.target);
    const Model opened = openModel(model);
    QuantiseJob job = arguments.job;
    job.model = {opened.graph, model.settings, model.choices};
    job.data = dataForJob(model, data);
    job.contextLength = contextLengthOf(opened.metadata);
    job.seconds = arguments.seconds > 0 ? arguments.seconds : job.seconds;
    const QuantiseResult result = runJobWhereAsked(model, job);
    const auto& [quantised, report] = result.quantised;
    if (!result.missesBudget)
        printNotices("warning",
                     saveModel(arguments.target,
                               {.graph = quantised, .metadata = opened.metadata, .data = opened.data}));

    for (const std::string& line : result.describe())
        printLine(line);
    printLine();
    printWorstLayers(report);
    if (const std::optional<Both<double>>& accuracies = result.accuracies)
        printLine(describeAccuracies(accuracies->front(), accuracies->back()));
    printLine("Weights " + describeAmounts(static_cast<double>(report.weightBytes[0]),
                                           static_cast<double>(report.weightBytes[1]), "B"));
    printLine("Latency " + describeLatencies(result.timing));
    if (!arguments.report.empty())
        writeReport(arguments.report, toJson(result));
    if (!result.missesBudget)
        return 0;
    printNotice("failed",
                "the best choice that was found loses more than --max-drop allows, so no model was written");
    return exitLimitExceeded;
}

} // namespace ty::app
