#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/core/text.h"
#include "engine/ir/routing.h"
#include "engine/train/reports.h"

#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

constexpr std::size_t mostMistakesShown = 5;

std::string nameOfClass(const Texts& classes, std::int64_t index) {
    return index >= 0 && index < std::ssize(classes) ? classes[index] : std::to_string(index);
}

/// Prints a row for each class and a column for each port.
void printClassesByPort(const Evaluation& result, NodeId id, const Graph& graph, const Texts& names) {
    std::set<std::int64_t> classes;
    for (const auto& [truth, predicted] : result.confusion | std::views::keys)
        classes.insert(truth);
    std::vector<Texts> rows{{graph.node(id).name}};
    for (const std::int64_t index : classes)
        rows.push_back({nameOfClass(names, index)});
    rows.push_back({"Accuracy"});
    for (const BranchClasses& branch : result.classesByBranch) {
        if (branch.node != id)
            continue;
        auto row = rows.begin();
        row++->push_back(switchPortName(choosesByIndex(graph.node(id)), branch.port));
        for (const std::int64_t index : classes)
            row++->push_back(
                formatCount(branch.classes.contains(index) ? branch.classes.at(index).count : 0));
        const std::optional<double> accuracy = branch.accuracy();
        row->push_back(accuracy ? std::format("{:.2f}%", 100 * *accuracy) : "");
    }
    const std::string alignments = "l" + std::string(rows[0].size() - 1, 'r');
    printLine();
    printTable(alignments, std::move(rows));
}

void printBranches(const Evaluation& result, const Graph& graph, const Texts& classes) {
    for (const auto& [id, counts] : result.branches)
        printLine(std::format("{}: {}", graph.node(id).name, counts.describeShares()));
    // Switches on one predicate would only repeat a table.
    std::set<Source> predicates;
    for (const NodeId id : result.branches | std::views::keys) {
        if (result.accuracy && predicates.insert(graph.node(id).source(predicatePort)).second)
            printClassesByPort(result, id, graph, classes);
    }
}

void printMistakes(const Evaluation& result, const Texts& classes, const Column& inputs) {
    std::vector<std::pair<std::pair<std::int64_t, std::int64_t>, Confusion>> cells(result.confusion.begin(),
                                                                                   result.confusion.end());
    std::erase_if(cells, [](const auto& cell) { return cell.first.first == cell.first.second; });
    std::ranges::stable_sort(cells, std::greater(), [](const auto& cell) { return cell.second.count; });
    std::vector<Texts> rows{{"Class", "Taken for", "Times", "First in"}};
    for (const auto& [pair, cell] : cells | std::views::take(mostMistakesShown))
        rows.push_back({nameOfClass(classes, pair.first), nameOfClass(classes, pair.second),
                        formatCount(cell.count), inputs.placeOf(cell.firstSamples.front())});
    if (!cells.empty()) {
        printLine();
        printTable("llrl", std::move(rows));
    }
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
    const Texts classes =
        samples.names.classes.empty() ? needsOf(graph, data.choices.loss).classes : samples.names.classes;
    printBranches(result, graph, classes);
    printMistakes(result, classes, batches.part().inputs[0]);
    if (!arguments.report.empty())
        writeReport(arguments.report, evaluationReport(result, graph));
}

} // namespace ty::app
