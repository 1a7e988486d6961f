#include "engine/backends/cpu/device.h"
#include "engine/data/model_needs.h"
#include "engine/generate/decoder_ports.h"
#include "engine/generate/generation_loop.h"
#include "engine/quantise/block_weights.h"
#include "engine/quantise/calibration_data.h"
#include "engine/quantise/text_scores.h"
#include "engine/study/job_inputs.h"

#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr std::size_t defaultCalibrationRuns = 128;

QuantiseChoices choicesOf(const QuantiseJob& job) {
    QuantiseChoices choices{job.keptInF32, job.productsAreDynamic};
    if (job.weightBits == 0)
        choices.largestQuantisedWeight = cpu::precisionSupport().largestQuantisedWeight();
    else if (job.weightBits == 7)
        choices.largestQuantisedWeight = largestSevenBitWeight;
    return choices;
}

/// Passes on only the inputs that the graph has, since quantising removes inputs that only the loss reads.
Variant variantOn(const Graph& graph, const RunSettings& settings, const NamedInputs& inputs) {
    Variant variant{graph, {settings}};
    for (const Node* input : graph.nodesOf(own::input)) {
        if (const auto given = inputs.find(interfaceName(*input)); given != inputs.end())
            variant.options.inputs.tensors.insert(*given);
    }
    return variant;
}

/// Unsuitable labels only leave the accuracy unmeasured; they do not fail the quantisation.
std::optional<Both<double>> accuraciesOf(const Both<Variant>& models, const DataSource& data,
                                         const std::vector<std::int64_t>& samples,
                                         const JobObserver& observer) {
    try {
        const DataSet scored = openDataSet(data.path, models[0].graph, data.choices, DataPurpose::Scoring);
        const Grader grade = graderFor({scored.tested().inputs, scored.tested().labels, samples}, data);
        const std::optional<double> before = grade ? grade(models[0], 1).accuracy : std::nullopt;
        const std::optional<double> after = grade ? grade(models[1], 1).accuracy : std::nullopt;
        if (before && after)
            return Both<double>{*before, *after};
    } catch (const Error& error) {
        observer.notes({std::string("accuracy was not measured: ") + error.what()});
    }
    return std::nullopt;
}

Progress progressWithin(const JobObserver& observer, double first, double share) {
    return [=, &observer](double done) { observer.progress(first + share * done); };
}

bool continuesText(const QuantiseJob& job) {
    const auto hasInput = [&](std::string_view part) {
        return std::ranges::any_of(job.model.graph.nodesOf(own::input), [&](const Node* input) {
            return interfaceName(*input).find(part) != std::string::npos;
        });
    };
    return !hasInput("encoder") && !isEncoderDecoder(job.model.graph) && !sampleNodeOf(job.model.graph) &&
           decoderInputOf(job.model.graph) && (job.contextLength > 0 || hasInput("past_key_values."));
}

/// It is judged on a text, and timed on one token, which is what writing repeats.
QuantiseResult quantiseDecoder(const QuantiseJob& job, const JobObserver& observer) {
    constexpr std::size_t usualStretches = 8;
    const Graph& graph = job.model.graph;
    const std::vector<Integers> stretches = job.data.path.empty()
                                                ? std::vector<Integers>()
                                                : stretchesOfText(job.data.path, graph, job.contextLength,
                                                                  job.mostSamples.value_or(usualStretches));
    QuantiseResult result{quantiseInBlocks(graph, job.keptInF32, progressWithin(observer, 0, 0.2))};
    auto& [quantised, report] = result.quantised;
    report.heldOutRuns = std::ssize(stretches);
    if (!stretches.empty())
        report.text =
            scoreText(graph, quantised, job.model.settings, stretches, progressWithin(observer, 0.2, 0.6));
    const NamedInputs token = inputsForTokens(graph, {0});
    result.timing = compareLatencies(
        {variantOn(graph, job.model.settings, token), variantOn(quantised, job.model.settings, token)},
        job.seconds, progressWithin(observer, 0.8, 0.2));
    return result;
}

/// Blocks need no data. With some, the outputs are compared on it.
Quantisation inBlocks(const QuantiseJob& job, const Graph& graph, const std::vector<NamedInputs>& runs,
                      const Progress& progress) {
    Quantisation result = quantiseInBlocks(graph, job.keptInF32, progress);
    result.report.outputs = compareOutputs(graph, result.graph, job.model.settings, runs);
    result.report.heldOutRuns = std::ssize(runs);
    return result;
}

} // namespace

QuantiseResult runJob(const QuantiseJob& job, const JobObserver& observer) {
    const bool isInBlocks = job.weightBits == 4;
    if (isInBlocks && job.productsAreDynamic)
        fail("weights of 4 bits have no static or dynamic form to choose");
    if (isInBlocks && !job.data.path.empty() && sampleNodeOf(job.model.graph))
        fail("a model in a generation loop cannot be judged on data; quantise it before adding the loop");
    if (isInBlocks && !job.data.path.empty() && isEncoderDecoder(job.model.graph))
        fail("an encoder-decoder cannot be judged on data; quantise it without any, and compare what the two "
             "write");
    if (isInBlocks && continuesText(job))
        return quantiseDecoder(job, observer);
    const RunSettings& settings = job.model.settings;
    Graph graph = job.model.graph;
    applyShapes(graph, job.model.inputs);
    const std::size_t most = job.mostSamples.value_or(defaultCalibrationRuns);
    std::optional<DataSet> data;
    if (!job.data.path.empty())
        observer.notes(
            data.emplace(openDataSet(job.data.path, graph, job.data.choices, DataPurpose::Running)).remarks);
    const bool hasNoSamples = isInBlocks && !data &&
                              (sampleNodeOf(graph) || isEncoderDecoder(graph) ||
                               !std::ranges::all_of(dataInputsOf(graph), [](const Node& input) {
                                   return input.attributes.contains("samples");
                               }));
    const std::vector<NamedInputs> runs = data           ? calibrationRunsOf(data->training, graph, most)
                                          : hasNoSamples ? std::vector<NamedInputs>()
                                                         : calibrationRunsOf(graph, most);
    const auto progressFrom = std::bind_front(progressWithin, std::cref(observer));
    QuantiseResult result{isInBlocks ? inBlocks(job, graph, runs, progressFrom(0, 0.5))
                                     : quantise(graph, settings, runs, choicesOf(job), progressFrom(0, 0.5))};

    DataPart tested = data ? data->tested() : DataPart();
    if (job.mostSamples && tested.samples.size() > most) {
        tested.samples = shuffled(tested.samples, "grading");
        tested.samples.resize(most);
    }
    if (!runs.empty())
        measureAgreement(result.quantised, graph, settings,
                         data ? runsOf(tested, dataInputsOf(graph)) : runsOf(graph, {}),
                         progressFrom(0.5, 0.3));
    const NamedInputs timed = runs.empty() ? NamedInputs() : runs[0];
    const Both<Variant> models{variantOn(graph, settings, timed),
                               variantOn(result.quantised.graph, settings, timed)};
    result.timing = compareLatencies(models, job.seconds, progressFrom(0.8, 0.19));
    if (data)
        result.accuracies = accuraciesOf(models, job.data, tested.samples, observer);
    observer.progress(1);
    return result;
}

Json toJson(const QuantiseResult& result) {
    Json json = toJson(result.quantised.report);
    if (result.accuracies)
        json["accuracy"] = *result.accuracies;
    json["timing"] = toJson(result.timing);
    return json;
}

} // namespace ty
