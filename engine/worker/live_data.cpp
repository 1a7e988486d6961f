#include "engine/worker/live_data.h"

#include "engine/data/model_needs.h"
#include "engine/data/sample_runs.h"
#include "engine/worker/sample_cards.h"

#include <algorithm>

namespace ty {
namespace {

/// In the middle of an edit no Input may lead to an Output, and the rest should still run.
std::vector<Node> inputsToFeed(const Graph& graph) {
    try {
        return dataInputsOf(graph);
    } catch (const Error&) {
        return {};
    }
}

/// Labels that do not suit the model only keep the window from marking mistakes.
DataSet withLabelsIfTheySuit(const Graph& graph, const DataReference& reference) {
    const DataChoices choices{reference.columns, 0};
    try {
        return openDataSet(reference.path, graph, choices, DataPurpose::Scoring);
    } catch (const Error& error) {
        DataSet data = openDataSet(reference.path, graph, choices, DataPurpose::Timing);
        data.training.labels.reset();
        data.test.labels.reset();
        data.remarks.push_back(std::format("answers are not judged: {}", error.what()));
        return data;
    }
}

} // namespace

void LiveData::follow(const Graph& graph, const LiveSettings& settings) {
    if (settings.data.path.empty() || !settings.givenInputs.empty()) {
        *this = {};
        return;
    }
    const Graph sized = withDims(graph, settings.dims);
    Origin origin{settings.data, settings.dataReloads};
    for (const Node* input : sized.nodesOf(own::input))
        origin.inputs.push_back(*input);
    for (const Node* output : sized.nodesOf(own::output)) {
        if (!output->attributes.empty())
            origin.outputs.push_back(output->attributes);
    }
    const bool isOpen = origin == origin_ && feedsAllOf(sized);
    if (isOpen && chosen_ == settings.chosenSamples)
        return;
    try {
        if (!isOpen) {
            *this = {};
            if (inputsToFeed(sized).empty())
                return;
            open(sized, settings.data);
        }
        origin_ = std::move(origin);
        hold(settings.chosenSamples);
    } catch (const Error& error) {
        *this = {};
        fail("The live run cannot use its data: {}\nIn Run → Data, fit the model to it, choose other data, "
             "or clear it.",
             error.what());
    }
}

bool LiveData::feedsAllOf(const Graph& graph) const {
    return std::ranges::all_of(inputsToFeed(graph), [this](const Node& input) {
        return runs_.front().contains(interfaceName(input));
    });
}

void LiveData::open(const Graph& graph, const DataReference& reference) {
    inputs_ = dataInputsOf(graph);
    data_ = withLabelsIfTheySuit(graph, reference);
    classes_ = data_.names.classes.empty() ? needsOf(graph, DataChoices().loss).classes : data_.names.classes;
}

void LiveData::hold(const std::vector<std::int64_t>& chosen) {
    // Chosen samples come from a test, which never uses a part without labels.
    DataPart part =
        !chosen.empty() && !data_.test.labels && data_.training.labels ? data_.training : data_.tested();
    const auto total = std::ssize(part.samples);
    if (!chosen.empty())
        part.samples = chosen;
    std::erase_if(part.samples,
                  [&](std::int64_t sample) { return sample < 0 || sample >= part.inputs[0].count; });
    const SampleRuns all = runsForTiming(part, inputs_);
    if (all.size() == 0)
        fail("{}: it holds no samples", origin_.data.path.string());
    chosen_ = chosen;
    batches_.emplace(part, inputs_);
    runs_.clear();
    firstSamples_.clear();
    names_.clear();
    survey_ = {};

    std::int64_t taken = 0;
    std::size_t wanted = std::min(all.size(), maxRuns);
    for (std::size_t bytes = 0; runs_.size() < wanted && bytes < 2 * maxBytes;) {
        SampleRun run = all.at(runs_.size() * all.size() / wanted);
        for (const Tensor& tensor : run.inputs | std::views::values)
            bytes += tensor.bytes().size();
        // The first run shows how many will fit.
        if (runs_.empty())
            wanted = std::clamp<std::size_t>(maxBytes / std::max<std::size_t>(bytes, 1), 1, wanted);
        taken += std::ssize(run.samples);
        firstSamples_.push_back(run.samples[0].index);
        names_.push_back(run.samples[0].name.string() +
                         (run.samples.size() > 1 ? std::format(" and {} more", run.samples.size() - 1) : ""));
        survey_.add(shapesOf(run.inputs), run.padding);
        runs_.push_back(std::move(run.inputs));
    }
    const std::string count =
        (taken < total ? formatCount(taken) + " of " : "") + formatCount(total, "sample");
    notes_ = {{std::format("using {} in {}", count, origin_.data.path.filename().string()), count}};
    for (const std::string& remark : data_.remarks)
        notes_.push_back({remark, count});
}

SampleFacts LiveData::factsOf(std::int64_t sample) const {
    if (runs_.empty())
        return {};
    const std::size_t index = static_cast<std::size_t>(sample) % runs_.size();
    return {names_[index], shapesOf(runs_[index])};
}

SampleCard LiveData::cardOf(std::size_t run) const {
    SampleCard card =
        batches_ ? ty::cardOf(*batches_, firstSamples_.at(run), inputs_[0], classes_) : SampleCard();
    card.index = static_cast<std::int64_t>(run);
    return card;
}

std::optional<double> LiveData::labelOf(std::size_t run) const {
    if (!batches_ || !batches_->part().labels)
        return std::nullopt;
    const Tensor labels = batches_->labelsOf({&firstSamples_.at(run), 1});
    return labels.size() == 1 ? std::optional(labels.at(0)) : std::nullopt;
}

} // namespace ty
