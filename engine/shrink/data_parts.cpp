#include "engine/shrink/data_parts.h"

#include "engine/data/model_needs.h"

#include <algorithm>

namespace ty {

SampleRuns DataParts::fittingRuns(const Graph& graph) const { return runsOf(fitting, dataInputsOf(graph)); }

NamedInputs DataParts::typicalInputs(const Graph& graph) const {
    constexpr std::size_t mostLookedAt = 101;
    const SampleRuns runs = fittingRuns(graph);
    std::multimap<std::size_t, NamedInputs> bySize;
    for (std::size_t run = 0; run < std::min(runs.size(), runs.hasMixedSizes ? mostLookedAt : 1); ++run) {
        NamedInputs inputs = runs.at(run).inputs;
        std::size_t bytes = 0;
        for (const Tensor& tensor : inputs | std::views::values)
            bytes += tensor.bytes().size();
        bySize.emplace(bytes, std::move(inputs));
    }
    return std::next(bySize.begin(), std::ssize(bySize) / 2)->second;
}

bool storesSamples(const Graph& graph) {
    const std::vector<Node> inputs = dataInputsOf(graph);
    return !inputs.empty() && std::ranges::all_of(inputs, [](const Node& input) {
        return input.attributes.contains("samples");
    });
}

DataParts splitData(const DataSource& source, const Graph& graph, const JobObserver& observer) {
    constexpr double unlabelledTestShare = 0.3;
    if (source.path.empty())
        fail("the harm of a cut is measured on data; choose some");
    const bool hasLabels =
        openDataSet(source.path, graph, source.choices, DataPurpose::Running).tested().labels.has_value();
    // Accuracy needs the very samples that training set aside. Agreement is fair on any, so it gets more.
    DataChoices choices = source.choices;
    if (choices.testShare == 0)
        choices.testShare = hasLabels ? DataChoices().testShare : unlabelledTestShare;
    const DataSet data =
        openDataSet(source.path, graph, choices, hasLabels ? DataPurpose::Scoring : DataPurpose::Running);
    observer.notes(data.remarks);
    if (data.training.samples.empty() || data.test.samples.size() < 2)
        fail("{} has too few samples to fit on some and judge on others", source.path.string());

    DataParts parts{data.training, data.test, data.test};
    parts.fitting.samples = shuffled(data.training.samples, "fitting");
    const Integers tested = shuffled(data.test.samples, "judging");
    const auto middle = tested.begin() + std::ssize(tested) / 2;
    parts.search.samples = {tested.begin(), middle};
    parts.heldOut.samples = {middle, tested.end()};
    return parts;
}

} // namespace ty
