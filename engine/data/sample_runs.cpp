#include "engine/data/sample_runs.h"

#include "engine/data/model_needs.h"
#include "engine/data/padding.h"
#include "engine/ops/builtin.h"

#include <algorithm>

namespace ty {
namespace {

/// A run that names these samples, and has no inputs yet.
SampleRun runOfGroup(const BatchMaker& batches, const std::vector<std::int64_t>& samples,
                     std::int64_t batch) {
    const Column& column = batches.part().inputs[0];
    SampleRun run{.batch = batches.isRow(samples[0]) ? batch : 1};
    for (const std::int64_t sample : samples)
        run.samples.push_back({column.placeOf(sample),
                               column.fileOf ? column.fileOf(sample) : Path(std::to_string(sample)), sample});
    return run;
}

template <class Row>
std::vector<Row> repeatedToFill(std::vector<Row> rows, std::int64_t batch) {
    for (std::size_t first = 0; std::ssize(rows) < batch; ++first)
        rows.push_back(Row(rows[first]));
    return rows;
}

SampleGroups consecutiveGroups(const BatchMaker& batches, std::int64_t batch) {
    SampleGroups groups;
    for (const std::int64_t sample : batches.part().samples) {
        if (groups.empty() || std::ssize(groups.back()) >= batch || !batches.isRow(sample) ||
            !batches.isRow(groups.back()[0]))
            groups.emplace_back();
        groups.back().push_back(sample);
    }
    return groups;
}

/// The input whose positions are counted: one that varies in size if any does, and preferably a mask.
std::string inputShowingPadding(const DataPart& part, const std::vector<Node>& inputs) {
    const auto rankOf = [&](std::size_t input) {
        const auto& shapes = part.inputs[input].shapes;
        return std::pair(shapes && std::ranges::adjacent_find(*shapes, std::not_equal_to()) != shapes->end(),
                         isNamedAsMask(interfaceName(inputs[input])));
    };
    return interfaceName(
        inputs[std::ranges::max(std::views::iota(std::size_t{0}, inputs.size()), {}, rankOf)]);
}

/// Gives the run its inputs, and counts the padding in the input named `counted`.
void fillWithPadding(SampleRun& run, const BatchMaker& batches, const std::vector<std::int64_t>& samples,
                     const std::string& counted) {
    std::map<std::string, std::vector<Tensor>> rows;
    for (const std::int64_t& sample : samples) {
        for (const auto& [name, tensor] : batches.make({&sample, 1}).inputs)
            rows[name].push_back(tensor);
    }
    for (const auto& [name, own] : rows) {
        const bool isStacked = run.batch > 1 && !own[0].extents().empty();
        run.inputs[name] = isStacked ? stackedWithPadding(repeatedToFill(own, run.batch)) : own[0];
    }
    run.padding.positions = run.inputs.at(counted).size() / run.batch * std::ssize(samples);
    run.padding.padded = run.padding.positions;
    for (const Tensor& row : rows.at(counted))
        run.padding.padded -= isNamedAsMask(counted) ? usedPositionsOf(row) : row.size();
    run.padding.padded = std::max<std::int64_t>(run.padding.padded, 0);
}

} // namespace

SampleRuns runsOf(DataPart part, const std::vector<Node>& inputs, std::int64_t openBatch) {
    part.labels.reset();
    const auto batches = std::make_shared<const BatchMaker>(std::move(part), inputs);
    const std::int64_t batch = fixedBatchOf(inputs.front()).value_or(openBatch);
    const auto groups = std::make_shared<const SampleGroups>(batches->group(batches->part().samples, batch));
    const auto at = [batches, groups, batch](std::size_t index) {
        SampleRun run = runOfGroup(*batches, (*groups)[index], batch);
        run.inputs = batches->make(repeatedToFill((*groups)[index], run.batch)).inputs;
        return run;
    };
    return {groups->size(), at, batches->groupByShape().size() > 1};
}

SampleRuns runsForTiming(DataPart part, const std::vector<Node>& inputs, std::int64_t openBatch) {
    part.labels.reset();
    const std::string counted = inputShowingPadding(part, inputs);
    const auto batches = std::make_shared<const BatchMaker>(std::move(part), inputs);
    const std::int64_t batch = fixedBatchOf(inputs.front()).value_or(openBatch);
    const auto groups = std::make_shared<const SampleGroups>(consecutiveGroups(*batches, batch));
    const auto at = [batches, groups, batch, counted](std::size_t index) {
        SampleRun run = runOfGroup(*batches, (*groups)[index], batch);
        fillWithPadding(run, *batches, (*groups)[index], counted);
        return run;
    };
    return {groups->size(), at, batches->groupByShape().size() > 1};
}

SampleRuns runsOf(const Graph& graph, const InputChoices& choices) {
    Graph fed = graph;
    const auto feed = std::make_shared<const Feed>(makeFeed(fed, builtinOperators(), choices));
    return {feed->samples.size(), [feed, graph](std::size_t index) {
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
