#include "engine/quantise/quantisation.h"

#include "engine/backends/cpu/device.h"
#include "engine/passes/autodiff/training.h"
#include "engine/quantise/calibrated_model.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Given enough runs, one in every heldOutPeriod is held out of the calibration to measure the error.
constexpr std::size_t heldOutPeriod = 4;
constexpr std::size_t leastRunsToHoldOut = 8;

/// Capturing every inner value is slow, and their errors vary little from run to run.
constexpr std::size_t mostInnerRuns = 4;

struct Similarity {
    double squaredDifference = 0;
    double product = 0;
    std::array<double, 2> squares{};

    /// Does nothing for different shapes.
    void add(const Tensor& reference, const Tensor& quantised) {
        if (reference.extents() != quantised.extents())
            return;
        const float* next = quantised.values<float>().data();
        for (const double before : reference.values<float>()) {
            const double after = *next++;
            if (before == after && std::isinf(before))
                continue;
            squaredDifference += (after - before) * (after - before);
            product += before * after;
            squares[0] += before * before;
            squares[1] += after * after;
        }
    }

    std::optional<double> error() const { return finite(std::sqrt(squaredDifference / squares[0])); }
    std::optional<double> cosine() const {
        return squaredDifference == 0 ? 1 : finite(product / std::sqrt(squares[0]) / std::sqrt(squares[1]));
    }

    static std::optional<double> finite(double number) {
        return std::isfinite(number) ? std::optional(number) : std::nullopt;
    }
};

std::optional<double> cosineBetween(const std::optional<Tensor>& reference,
                                    const std::optional<Tensor>& quantised) {
    if (!reference || !quantised || reference->type() != quantised->type())
        return std::nullopt;
    if (!isFloat(reference->element()))
        return *reference == *quantised ? std::optional(1.0) : std::nullopt;
    Similarity similarity;
    similarity.add(reference->convertedTo(ElementType::F32), quantised->convertedTo(ElementType::F32));
    return similarity.cosine();
}

struct InnerSimilarities {
    std::map<std::string, Similarity> own;
    std::map<NodeId, Similarity> overall;
};

InnerSimilarities compareInnerValues(const CalibratedModel& model, const Int8Converter& converter,
                                     const Graph& quantised, std::span<const NamedInputs> runs) {
    const Graph& prepared = model.prepared();
    std::map<Value, Int8Converter::Original> originals;
    SampleRunner probe(converter.withTwins(model.ranges(), originals),
                       {.settings = model.settings(), .asFarAsValid = true, .isUnfused = true});
    SampleRunner whole(quantised, {.settings = model.settings(), .isUnfused = true});
    InnerSimilarities similarities;
    for (const NamedInputs& inputs : runs.first(std::min(runs.size(), mostInnerRuns))) {
        std::map<Value, Tensor> reference;
        // A twin was added after its original, so it runs later.
        probe.run(inputs, [&](const ObservedValue& seen) {
            if (const auto twin = originals.find(seen.value); twin != originals.end())
                similarities.own[twin->second.layer].add(reference.at(twin->second.result), seen.toTensor());
            else if (prepared.contains(seen.value.node))
                reference.insert_or_assign(seen.value, seen.toTensor());
        });
        whole.run(inputs, [&](const ObservedValue& seen) {
            if (const auto found = reference.find(seen.value);
                found != reference.end() && prepared.node(seen.value.node).parent == topLevel &&
                !prepared.node(seen.value.node).is("Constant"))
                similarities.overall[seen.value.node].add(found->second, seen.toTensor());
        });
    }
    return similarities;
}

} // namespace

std::vector<OutputAgreement> compareOutputs(const Graph& reference, const Graph& quantised,
                                            const RunSettings& settings, std::span<const NamedInputs> runs) {
    std::array runners{SampleRunner(reference, {settings}), SampleRunner(quantised, {settings})};
    std::vector<OutputAgreement> outputs;
    for (const NamedInputs& inputs : runs) {
        const Session& before = runners[0].run(inputs);
        const Session& after = runners[1].run(inputs);
        for (std::size_t index = 0; index < before.outputs().size(); ++index) {
            if (index == outputs.size())
                outputs.push_back({before.outputs()[index].name, 1.0});
            // An empty optional compares lowest, so one run that cannot be compared leaves the result empty.
            outputs[index].leastCosine = std::min(
                outputs[index].leastCosine, cosineBetween(before.findOutput(index), after.findOutput(index)));
        }
    }
    return outputs;
}

std::int64_t weightBytesOf(const Graph& graph) {
    std::int64_t bytes = 0;
    for (const auto& [name, weight] : graph.weights())
        bytes += static_cast<std::int64_t>(bytesOf(weight.tensor.type()));
    return bytes;
}

QuantiseChoices choicesForThisCpu() {
    return {.largestQuantisedWeight = cpu::precisionSupport().largestQuantisedWeight()};
}

Graph toInt8(const Graph& graph, RunSettings settings, const std::vector<NamedInputs>& runs,
             const QuantiseChoices& choices, const Progress& progress) {
    return CalibratedModel(graph, settings, runs, choices, progress).toInt8();
}

Quantisation quantise(const Graph& graph, RunSettings settings, const std::vector<NamedInputs>& runs,
                      const QuantiseChoices& choices, const Progress& progress, const LayerChooser& choose) {
    const auto reached = [&](double done) { progress ? progress(done) : void(); };
    std::vector<NamedInputs> calibrating;
    std::vector<NamedInputs> heldOut;
    for (std::size_t at = 0; at < runs.size(); ++at)
        (runs.size() >= leastRunsToHoldOut && (at + 1) % heldOutPeriod == 0 ? heldOut : calibrating)
            .push_back(runs[at]);
    const CalibratedModel model(graph, settings, calibrating, choices,
                                [&](double done) { reached(0.4 * done); });
    const KeptLayers kept =
        choose ? choose(model, [&](double done) { reached(0.4 + 0.4 * done); }) : KeptLayers();
    const Int8Converter converter = model.converterKeeping(kept);
    const Graph quantised = converter.quantised(model.ranges());
    const std::vector<NamedInputs>& judging = heldOut.empty() ? calibrating : heldOut;
    QuantisationReport report{.layers = converter.forms(model.ranges()),
                              .outputs =
                                  compareOutputs(model.prepared(), quantised, model.settings(), judging),
                              .weightBytes = {weightBytesOf(graph), weightBytesOf(quantised)},
                              .weightBits = choices.largestQuantisedWeight > largestSevenBitWeight ? 8 : 7,
                              .calibrationRuns = std::ssize(calibrating),
                              .heldOutRuns = std::ssize(heldOut),
                              .kept = kept};
    reached(0.9);
    InnerSimilarities inner = compareInnerValues(model, converter, quantised, judging);
    for (QuantisedLayer& layer : report.layers)
        layer.ownError = inner.own[layer.name].error();
    for (const auto& [id, similarity] : inner.overall) {
        for (const NodeId origin : model.prepared().node(id).origins()) {
            if (const std::optional<double> error = similarity.error(); error && graph.contains(origin))
                report.nodeErrors[graph.node(origin).name] = *error;
        }
    }
    return {withoutProvenance(quantised), std::move(report)};
}

void measureAgreement(Quantisation& result, const Graph& original, RunSettings settings,
                      const SampleRuns& runs, const Progress& progress) {
    settings.phase = Phase::Inference;
    settings.precision = Precision::F32;
    Graph reference = original;
    leaveTrainingMode(reference);
    std::array runners{SampleRunner(reference, {settings}), SampleRunner(result.graph, {settings})};
    std::vector<AgreementCounter> counters;
    for (const Node* output : reference.nodesOf(own::output))
        counters.emplace_back(reference, output->id);
    for (std::size_t at = 0, count = runs.size(); at < count; ++at) {
        const SampleRun run = runs.at(at);
        const Session& before = runners[0].run(run.inputs);
        const Session& after = runners[1].run(run.inputs);
        for (std::size_t index = 0; index < counters.size(); ++index) {
            if (const auto was = before.findOutput(index), is = after.findOutput(index); was && is)
                counters[index].add(*was, *is, run);
        }
        if (progress)
            progress(static_cast<double>(at + 1) / static_cast<double>(count));
    }
    for (std::size_t index = 0; index < counters.size(); ++index)
        result.report.outputs.at(index).agreement = counters[index].agreement();
}

} // namespace ty
