#include "engine/worker/live_data.h"

#include "engine/data/model_needs.h"
#include "engine/data/sample_runs.h"

#include <algorithm>

namespace ty {

void LiveData::follow(const Graph& graph, const LiveSettings& settings) {
    if (settings.data.empty()) {
        *this = {};
        return;
    }
    const Graph sized = withDims(graph, settings.dims);
    Origin origin{settings.data, settings.dataReloads};
    for (const Node* input : sized.nodesOf(own::input))
        origin.inputs.push_back(*input);
    if (origin == origin_ && feedsAllOf(sized))
        return;
    *this = {};
    try {
        read(sized, settings.data);
    } catch (const Error& error) {
        fail("The live run cannot use its data: {}\nChoose other data, or none, in Run → Data.",
             error.what());
    }
    origin_ = std::move(origin);
}

bool LiveData::feedsAllOf(const Graph& graph) const {
    try {
        return std::ranges::all_of(dataInputsOf(graph), [this](const Node& input) {
            return runs_.front().contains(interfaceName(input));
        });
    } catch (const Error&) {
        return true; // In the middle of an edit no Input may lead to an Output, and the rest should still
                     // run.
    }
}

void LiveData::read(const Graph& graph, const Path& path) {
    const DataSet data = openDataSet(path, graph, {.testShare = 0}, DataPurpose::Timing);
    const SampleRuns all = runsForTiming(data.tested(), dataInputsOf(graph));
    if (all.size() == 0)
        fail("{}: it holds no samples", path.string());
    std::int64_t taken = 0;
    for (std::size_t bytes = 0; runs_.size() < std::min(all.size(), maxRuns) && bytes < maxBytes;) {
        SampleRun run = all.at(runs_.size());
        for (const Tensor& tensor : run.inputs | std::views::values)
            bytes += tensor.bytes().size();
        taken += std::ssize(run.samples);
        names_.push_back(run.samples[0].name.string() +
                         (run.samples.size() > 1 ? std::format(" and {} more", run.samples.size() - 1) : ""));
        survey_.add(shapesOf(run.inputs), run.padding);
        runs_.push_back(std::move(run.inputs));
    }
    const auto total = std::ssize(data.tested().samples);
    const std::string count =
        (taken < total ? "first " + formatCount(taken) + " of " : "") + formatCount(total, "sample");
    notes_.push_back({std::format("using the {} in {}", count, path.filename().string()), count});
    for (const std::string& remark : data.remarks)
        notes_.push_back({remark, count});
}

SampleFacts LiveData::factsOf(std::int64_t sample) const {
    if (runs_.empty())
        return {};
    const std::size_t index = static_cast<std::size_t>(sample) % runs_.size();
    return {names_[index], shapesOf(runs_[index])};
}

} // namespace ty
