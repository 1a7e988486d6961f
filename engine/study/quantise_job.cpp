#include "engine/core/text.h"
#include "engine/data/model_needs.h"
#include "engine/generate/decoder_ports.h"
#include "engine/generate/generation_loop.h"
#include "engine/quantise/block_weights.h"
#include "engine/quantise/calibration_data.h"
#include "engine/quantise/text_scores.h"
#include "engine/study/job_inputs.h"
#include "engine/study/precision_choice.h"
#include "engine/study/slowed_layers.h"

#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr std::size_t defaultCalibrationRuns = 128;

QuantiseChoices choicesOf(const QuantiseJob& job) {
    QuantiseChoices choices = job.weightBits == 0 ? choicesForThisCpu() : QuantiseChoices();
    choices.keptInF32 = job.keptInF32;
    choices.productsAreDynamic = job.productsAreDynamic;
    choices.correctsBias = job.correctsBias;
    if (job.weightBits == 7)
        choices.largestQuantisedWeight = largestSevenBitWeight;
    return choices;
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

/// A stated loss is in accuracy if the labels suit the model, and otherwise in agreement.
DataSet openForJudging(const DataSource& source, const Graph& graph, const JobObserver& observer) {
    try {
        DataSet data = openDataSet(source.path, graph, source.choices, DataPurpose::Scoring);
        // Making batches checks the labels against the model's scores.
        if (data.tested().labels)
            Task(graph, source.choices.loss, source.classAxis).batchesOf(data.tested());
        return data;
    } catch (const Error& error) {
        DataSet data = openDataSet(source.path, graph, source.choices, DataPurpose::Running);
        observer.notes({std::string("the loss is counted without the labels: ") + error.what()});
        data.training.labels.reset();
        data.test.labels.reset();
        return data;
    }
}

void keepFirst(DataPart& part, std::size_t most) { part.samples.resize(std::min(most, part.samples.size())); }

/// Returns the samples to choose the precision on, and leaves in the test part only others, on which nothing
/// is calibrated either. A model is surer of its training samples, so they serve only if the test part is
/// small.
DataPart setAsideForChoosing(DataSet& data, double maxDrop, std::optional<std::size_t> mostSamples) {
    constexpr std::size_t usualSamples = 2000;
    const auto least = static_cast<std::size_t>(leastSamplesFor(maxDrop));
    const bool hasTestPart = !data.test.samples.empty();
    const bool halves = !hasTestPart || data.test.samples.size() >= 2 * least;
    DataPart choosing = halves ? data.tested() : data.training;
    choosing.samples = shuffled(choosing.samples, "precision");
    if (halves) {
        data.test = choosing;
        keepFirst(choosing, choosing.samples.size() / 2);
        data.test.samples.erase(data.test.samples.begin(),
                                data.test.samples.begin() + std::ssize(choosing.samples));
    }
    if (!hasTestPart)
        data.training = choosing;
    if (const std::size_t unseen = std::min(data.test.samples.size(), mostSamples.value_or(least));
        unseen < least)
        fail("showing that the loss in points is at most {} takes {} that the choice never saw, but there "
             "would be {}; give more samples, or allow a larger loss",
             maxDrop, formatCount(static_cast<std::int64_t>(least), "sample"), unseen);
    keepFirst(choosing, mostSamples.value_or(std::max(usualSamples, 4 * least)));
    return choosing;
}

Quantisation inInt8(const QuantiseJob& job, const Graph& graph, const std::vector<NamedInputs>& runs,
                    const DataPart& choosing, const Progress& progress) {
    const auto choose = [&](const CalibratedModel& model, const Progress& choiceProgress) {
        KeptLayers kept =
            job.isOnlyWhereFaster ? keptForSpeed(model, runs.front(), job.seconds) : KeptLayers();
        if (!job.maxDrop)
            return kept;
        Judge judge(graph, job.model.settings, choosing, job.data);
        return keepForAccuracy(model, kept, judge, {*job.maxDrop, 60 * job.minutes}, choiceProgress).kept;
    };
    return quantise(graph, job.model.settings, runs, choicesOf(job), progress, choose);
}

bool hasOwnSamples(const Graph& graph) {
    return !sampleNodeOf(graph) && !isEncoderDecoder(graph) &&
           std::ranges::all_of(dataInputsOf(graph),
                               [](const Node& input) { return input.attributes.contains("samples"); });
}

void rejectContradictions(const QuantiseJob& job) {
    const bool isInBlocks = job.weightBits == 4;
    if (job.maxDrop && !(*job.maxDrop > 0 && job.minutes > 0))
        fail("the limits on the loss and on the time must be positive numbers");
    if (job.maxDrop && isInBlocks)
        fail("a limit on the loss chooses between int8 and f32, so it cannot go with weights of 4 bits");
    if (job.maxDrop && job.data.path.empty())
        fail("a limit on the loss needs a data set to measure it on");
    if (isInBlocks && job.productsAreDynamic)
        fail("weights of 4 bits have no static or dynamic form to choose");
    if (isInBlocks && !job.data.path.empty() && sampleNodeOf(job.model.graph))
        fail("a model in a generation loop cannot be judged on data; quantise it before adding the loop");
    if (isInBlocks && !job.data.path.empty() && isEncoderDecoder(job.model.graph))
        fail("an encoder-decoder cannot be judged on data; quantise it without any, and compare what the two "
             "write");
}

} // namespace

QuantiseResult runJob(const QuantiseJob& job, const JobObserver& observer) {
    rejectContradictions(job);
    const bool isInBlocks = job.weightBits == 4;
    if (isInBlocks && continuesText(job))
        return quantiseDecoder(job, observer);
    const RunSettings& settings = job.model.settings;
    Graph graph = job.model.graph;
    applyShapes(graph, job.model.inputs);
    const std::size_t most = job.mostSamples.value_or(defaultCalibrationRuns);
    std::optional<DataSet> data;
    if (!job.data.path.empty()) {
        data = job.maxDrop ? openForJudging(job.data, graph, observer)
                           : openDataSet(job.data.path, graph, job.data.choices, DataPurpose::Running);
        observer.notes(data->remarks);
    }
    const DataPart choosing =
        data && job.maxDrop ? setAsideForChoosing(*data, *job.maxDrop, job.mostSamples) : DataPart();
    const std::vector<NamedInputs> runs = data ? calibrationRunsOf(data->training, graph, most)
                                          : isInBlocks && !hasOwnSamples(graph)
                                              ? std::vector<NamedInputs>()
                                              : calibrationRunsOf(graph, most);
    const auto progressFrom = std::bind_front(progressWithin, std::cref(observer));
    QuantiseResult result{isInBlocks ? inBlocks(job, graph, runs, progressFrom(0, 0.5))
                                     : inInt8(job, graph, runs, choosing, progressFrom(0, 0.5))};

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
    if (job.maxDrop) {
        result.verdict = Judge(graph, settings, tested, job.data).judge(result.quantised.graph);
        result.missesBudget = result.verdict->drop.points > *job.maxDrop;
    }
    observer.progress(1);
    return result;
}

Texts QuantiseResult::describe() const {
    Texts lines = quantised.report.describe();
    if (verdict)
        lines.insert(lines.begin(), std::format("It {} that the choice never saw.", verdict->describe()));
    return lines;
}

Json toJson(const QuantiseResult& result) {
    Json json = toJson(result.quantised.report);
    if (result.accuracies)
        json["accuracy"] = *result.accuracies;
    if (result.verdict) {
        json["held_out"] = toJson(*result.verdict);
        json["meets_budget"] = !result.missesBudget;
    }
    json["timing"] = toJson(result.timing);
    return json;
}

} // namespace ty
