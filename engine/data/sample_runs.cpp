#include "engine/data/sample_runs.h"

#include "engine/data/model_needs.h"
#include "engine/ops/builtin.h"

#include <algorithm>
#include <numeric>

namespace ty {

std::size_t SampleRuns::size() const { return std::reduce(countsBySize.begin(), countsBySize.end()); }

SampleRuns runsOf(DataPart part, const std::vector<Node>& inputs, std::int64_t openBatch) {
    part.labels.reset();
    const auto batches = std::make_shared<const BatchMaker>(std::move(part), inputs);
    const std::int64_t batch = fixedBatchOf(inputs.front()).value_or(openBatch);
    SampleRuns runs;
    const auto groups = std::make_shared<SampleGroups>();
    for (const std::vector<std::int64_t>& alike : batches->groupByShape()) {
        SampleGroups own = batches->group(alike, batch);
        runs.countsBySize.push_back(own.size());
        std::ranges::move(own, std::back_inserter(*groups));
    }
    runs.at = [batches, groups, batch](std::size_t index) {
        const Column& column = batches->part().inputs[0];
        std::vector<std::int64_t> samples = (*groups)[index];
        SampleRun run{.batch = batches->isRow(samples[0]) ? batch : 1};
        for (const std::int64_t sample : samples)
            run.samples.push_back({column.placeOf(sample),
                                   column.fileOf ? column.fileOf(sample) : Path(std::to_string(sample))});
        while (std::ssize(samples) < run.batch)
            samples.push_back(samples[samples.size() - run.samples.size()]);
        run.inputs = batches->make(samples).inputs;
        return run;
    };
    return runs;
}

SampleRuns runsOf(const Graph& graph, const InputChoices& choices) {
    Graph fed = graph;
    const auto feed = std::make_shared<const Feed>(makeFeed(fed, builtinOperators(), choices));
    return {{feed->samples.size()}, [feed, graph](std::size_t index) {
                SampleRun run;
                for (const auto& [id, tensor] : feed->samples[index])
                    run.inputs.emplace(interfaceName(graph.node(id)), tensor);
                const Tensor first = run.inputs.empty() ? Tensor() : feed->samples[index].begin()->second;
                run.batch = first.extents().size() > 1 ? std::max<std::int64_t>(first.extents()[0], 1) : 1;
                for (std::int64_t slot = 0; slot < run.batch; ++slot) {
                    const std::string number =
                        std::to_string(static_cast<std::int64_t>(index) * run.batch + slot);
                    run.samples.push_back({"sample " + number, number});
                }
                return run;
            }};
}

void takeSamples(Graph& graph, InputChoices& choices, const DataPart& part) {
    constexpr std::int64_t mostValues = std::int64_t{1} << 24;
    const std::vector<Node> inputs = dataInputsOf(graph);
    const BatchMaker batches({part.inputs, {}, part.samples}, inputs);
    const std::vector<std::int64_t> alike = batches.groupByShape().front();
    const std::int64_t values = std::max<std::int64_t>(elementCount(part.inputs[0].shapeOf(alike[0])), 1);
    const Batch first =
        batches.make(batches.group(alike, std::max(mostValues / values, choices.batch)).front());
    for (const Node& input : inputs) {
        if (batches.isRow(alike[0]))
            storePreparedSamples(graph, input.id, first.inputs.at(interfaceName(input)));
        else
            choices.tensors.insert(*first.inputs.find(interfaceName(input)));
    }
}

} // namespace ty
