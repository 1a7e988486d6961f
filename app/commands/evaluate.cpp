#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

constexpr std::size_t mostMistakesShown = 5;

void printMistakes(const Evaluation& result, const Texts& classes, const Column& inputs) {
    const auto nameOfClass = [&](std::int64_t index) {
        return index >= 0 && index < std::ssize(classes) ? classes[index] : std::to_string(index);
    };
    std::vector<std::pair<std::pair<std::int64_t, std::int64_t>, Confusion>> cells(result.confusion.begin(),
                                                                                   result.confusion.end());
    std::erase_if(cells, [](const auto& cell) { return cell.first.first == cell.first.second; });
    std::ranges::stable_sort(cells, std::greater(), [](const auto& cell) { return cell.second.count; });
    std::vector<Texts> rows{{"Class", "Taken for", "Times", "First in"}};
    for (const auto& [pair, cell] : cells | std::views::take(mostMistakesShown))
        rows.push_back({nameOfClass(pair.first), nameOfClass(pair.second), formatCount(cell.count),
                        inputs.placeOf(cell.firstSamples.front())});
    if (!cells.empty()) {
        printLine();
        printTable("llrl", std::move(rows));
    }
}

Json reportOf(const Evaluation& result, const Graph& graph) {
    Json report{{"format", "tensoryard-evaluation"},
                {"version", 1},
                {"samples", result.samples},
                {"batch", result.batch},
                {"mean_latency_ms", result.meanLatencyNs / 1e6},
                {"branches", Json::array()},
                {"confusion", Json::array()}};
    report[result.accuracy ? "accuracy" : "loss"] = result.accuracy.value_or(result.loss.value_or(0));
    if (result.rmse)
        report.update({{"rmse", *result.rmse}, {"r2", result.r2 ? Json(*result.r2) : Json()}});
    for (const auto& [id, counts] : result.branches)
        report["branches"].push_back(
            {{"node", graph.node(id).name}, {"false", counts[0]}, {"true", counts[1]}});
    for (const auto& [classes, cell] : result.confusion)
        report["confusion"].push_back({{"label", classes.first},
                                       {"guess", classes.second},
                                       {"count", cell.count},
                                       {"first_samples", cell.firstSamples}});
    return report;
}

} // namespace

void evaluate(const ModelArguments& model, const DataSource& data, const EvaluateArguments& arguments) {
    Graph graph = openModel(model).graph;
    applyShapes(graph, model.choices);
    const DataSet samples = openData(data, graph, DataPurpose::Scoring);
    Task task(graph, data.choices.loss, data.classAxis);
    const BatchMaker batches = task.batchesOf(samples.tested());
    const Evaluation result = ty::evaluate(task, batches, arguments.batch, {model.settings}, [](double done) {
        showProgress(std::format("{:.0f}%", 100 * done));
    });
    showProgress({});
    const std::string count = formatCount(result.samples, "sample");
    printLine(result.accuracy ? std::format("Accuracy {:.2f}%, over {}", 100 * *result.accuracy, count)
                              : std::format("Loss {:.4g}, over {}", result.loss.value_or(0), count));
    if (result.rmse)
        printLine(describeRegression(result));
    printLine(
        std::format("Mean latency {}, at batch {}", formatDuration(result.meanLatencyNs), result.batch));
    const auto shareOf = [&](std::int64_t part) {
        return 100 * static_cast<double>(part) / static_cast<double>(result.samples);
    };
    for (const auto& [id, counts] : result.branches)
        printLine(std::format("{}: false {:.1f}%, true {:.1f}%", graph.node(id).name, shareOf(counts[0]),
                              shareOf(counts[1])));
    printMistakes(result,
                  samples.names.classes.empty() ? needsOf(graph, data.choices.loss).classes
                                                : samples.names.classes,
                  batches.part().inputs[0]);
    if (!arguments.report.empty())
        writeReport(arguments.report, reportOf(result, graph));
}

} // namespace ty::app
