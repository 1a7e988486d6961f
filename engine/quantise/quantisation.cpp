#include "engine/quantise/quantisation.h"

#include "engine/passes/autodiff/training.h"
#include "engine/quantise/int8_converter.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Of enough runs, one in so many is kept from the calibration, to judge it.
constexpr std::size_t heldOutPeriod = 4;
constexpr std::size_t leastRunsToHoldOut = 8;

/// Looking at every inner value is slow, and their errors vary little from run to run.
constexpr std::size_t mostInnerRuns = 4;

struct Similarity {
    double squaredDifference = 0;
    double product = 0;
    std::array<double, 2> squares{};

    /// Does nothing for different shapes.
    void add(const Tensor& exact, const Tensor& rough) {
        if (exact.extents() != rough.extents())
            return;
        const float* next = rough.values<float>().data();
        for (const double before : exact.values<float>()) {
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

std::optional<double> cosineBetween(const std::optional<Tensor>& exact, const std::optional<Tensor>& rough) {
    if (!exact || !rough || exact->type() != rough->type())
        return std::nullopt;
    if (!isFloat(exact->element()))
        return *exact == *rough ? std::optional(1.0) : std::nullopt;
    Similarity similarity;
    similarity.add(exact->convertedTo(ElementType::F32), rough->convertedTo(ElementType::F32));
    return similarity.cosine();
}

/// On the kernels that a user's runs get.
std::vector<OutputAgreement> compareOutputs(const Graph& exact, const Graph& rough,
                                            const RunSettings& settings, std::span<const NamedInputs> runs) {
    std::array runners{SampleRunner(exact, {settings}), SampleRunner(rough, {settings})};
    std::vector<OutputAgreement> outputs;
    for (const NamedInputs& inputs : runs) {
        const Session& before = runners[0].run(inputs);
        const Session& after = runners[1].run(inputs);
        for (std::size_t index = 0; index < before.outputs().size(); ++index) {
            if (index == outputs.size())
                outputs.push_back({before.outputs()[index].name, 1.0});
            // An empty one sorts first, so it lasts.
            outputs[index].leastCosine = std::min(
                outputs[index].leastCosine, cosineBetween(before.findOutput(index), after.findOutput(index)));
        }
    }
    return outputs;
}

struct InnerSimilarities {
    std::map<Value, Similarity> own;
    std::map<NodeId, Similarity> overall;
};

InnerSimilarities compareInnerValues(const Int8Converter& rewriter, const CalibratedRanges& ranges,
                                     const Graph& prepared, const Graph& rough, const RunSettings& settings,
                                     std::span<const NamedInputs> runs) {
    std::map<Value, Value> twins;
    SampleRunner probe(rewriter.withTwins(ranges, twins),
                       {.settings = settings, .asFarAsValid = true, .isUnfused = true});
    SampleRunner whole(rough, {.settings = settings, .isUnfused = true});
    std::map<Value, Value> originals;
    for (const auto& [result, twin] : twins)
        originals.emplace(twin, result);
    InnerSimilarities similarities;
    for (const NamedInputs& inputs : runs.first(std::min(runs.size(), mostInnerRuns))) {
        std::map<Value, Tensor> exact;
        // A twin was added after its original, so it runs later.
        probe.run(inputs, [&](const ObservedValue& seen) {
            if (const auto twin = originals.find(seen.value); twin != originals.end())
                similarities.own[twin->second].add(exact.at(twin->second), seen.toTensor());
            else if (prepared.contains(seen.value.node))
                exact.insert_or_assign(seen.value, seen.toTensor());
        });
        whole.run(inputs, [&](const ObservedValue& seen) {
            if (const auto found = exact.find(seen.value);
                found != exact.end() && prepared.node(seen.value.node).parent == topLevel &&
                !prepared.node(seen.value.node).is("Constant"))
                similarities.overall[seen.value.node].add(found->second, seen.toTensor());
        });
    }
    return similarities;
}

std::int64_t weightBytesOf(const Graph& graph) {
    std::int64_t bytes = 0;
    for (const auto& [name, weight] : graph.weights())
        bytes += static_cast<std::int64_t>(bytesOf(weight.tensor.type()));
    return bytes;
}

} // namespace

Quantisation quantise(const Graph& graph, RunSettings settings, const std::vector<NamedInputs>& runs,
                      const QuantiseChoices& choices, const Progress& progress) {
    settings.phase = Phase::Inference;
    settings.precision = Precision::F32;
    const auto reached = [&](double done) { progress ? progress(done) : void(); };
    std::map<NodeId, std::string> names;
    for (const Node& node : graph.nodes())
        names.emplace(node.id, node.name);
    Graph inferring = graph;
    leaveTrainingMode(inferring);
    const Graph prepared = preparedForQuantising(inferring);
    const Int8Converter rewriter(prepared, names, choices);

    std::vector<NamedInputs> calibrating;
    std::vector<NamedInputs> heldOut;
    for (std::size_t at = 0; at < runs.size(); ++at)
        (runs.size() >= leastRunsToHoldOut && (at + 1) % heldOutPeriod == 0 ? heldOut : calibrating)
            .push_back(runs[at]);
    const CalibratedRanges ranges = calibrate(prepared, settings, rewriter.valuesToCalibrate(), calibrating,
                                              [&](double done) { reached(0.7 * done); });
    const Graph rough = rewriter.quantised(ranges);
    const std::vector<NamedInputs>& judging = heldOut.empty() ? calibrating : heldOut;
    QuantisationReport report{.outputs = compareOutputs(prepared, rough, settings, judging),
                              .weightBytes = {weightBytesOf(graph), weightBytesOf(rough)},
                              .weightBits = choices.largestWeightStep > largestSevenBitWeight ? 8 : 7,
                              .calibrationRuns = std::ssize(calibrating),
                              .heldOutRuns = std::ssize(heldOut)};
    reached(0.8);
    InnerSimilarities inner = compareInnerValues(rewriter, ranges, prepared, rough, settings, judging);
    for (const Int8Converter::Layer& layer : rewriter.layers())
        report.layers.push_back(
            {layer.layer.node.name, Int8Converter::formOf(layer, ranges), inner.own[layer.result].error()});
    for (const auto& [id, similarity] : inner.overall) {
        for (const NodeId origin : prepared.node(id).origins()) {
            if (const std::optional<double> error = similarity.error(); error && names.contains(origin))
                report.nodeErrors[names.at(origin)] = *error;
        }
    }
    return {standingForThemselves(rough), std::move(report)};
}

void measureAgreement(Quantisation& result, const Graph& original, RunSettings settings,
                      const SampleRuns& runs, const Progress& progress) {
    settings.phase = Phase::Inference;
    settings.precision = Precision::F32;
    Graph exact = original;
    leaveTrainingMode(exact);
    std::array runners{SampleRunner(exact, {settings}), SampleRunner(result.graph, {settings})};
    std::vector<AgreementCounter> counters;
    for (const Node* output : exact.nodesOf(own::output))
        counters.emplace_back(exact, output->id);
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
