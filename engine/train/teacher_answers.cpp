#include "engine/train/teacher_answers.h"

#include "engine/core/stopwatch.h"
#include "engine/data/model_needs.h"
#include "engine/data/padding.h"
#include "engine/data/running_moments.h"
#include "engine/ir/bypass.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/rules.h"
#include "engine/passes/autodiff/training.h"
#include "engine/passes/specialise.h"
#include "engine/train/class_scores.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

Graph givingScores(Graph graph) {
    const Graph original = graph;
    for (const Node* output : original.nodesOf(own::output)) {
        if (const Node* activation = finalActivationOf(original, *output))
            graph.connect({output->id, 0}, activation->source(0));
    }
    return graph;
}

SessionOptions exactInference(RunSettings settings) {
    settings.phase = Phase::Inference;
    settings.precision = Precision::F32;
    return {settings};
}

/// A sample may have several rows, as where a model puts all tokens on the first axis.
bool dividesAmong(const Tensor& values, std::int64_t samples) {
    return !values.type().isNone() && !values.type().isTable() && values.element() == ElementType::F32 &&
           values.size() > 0 && !values.extents().empty() && values.extents()[0] % samples == 0;
}

Tensor partOfSample(const Tensor& values, std::int64_t slot, std::int64_t samples) {
    Extents extents = values.extents();
    extents[0] /= samples;
    const std::size_t bytes = values.bytes().size() / samples;
    return Tensor::fromBytes(values.element(), extents, values.bytes().subspan(slot * bytes, bytes));
}

double varianceOf(const Tensor& values) {
    RunningMoments seen;
    for (const float value : values.values<float>())
        seen.add(value);
    return std::pow(seen.scaling().deviation, 2);
}

} // namespace

Graph inferenceGraphOf(Graph graph) {
    ops::removeLosses(graph);
    applyBypasses(graph);
    inlineModules(graph);
    bindInputDefaults(graph);
    leaveTrainingMode(graph);
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    if (outputs.empty() || !std::ranges::all_of(outputs, [](const Node* output) { return output->wire(0); }))
        fail("the model needs an Output, and each must be wired");
    return graph;
}

const Node* finalActivationOf(const Graph& graph, const Node& output) {
    const Node* node = &graph.node(output.wire(0)->node);
    while (node->is("Identity") && node->wire(0) && !node->gate)
        node = &graph.node(node->wire(0)->node);
    return (node->is("Softmax") || node->is("Sigmoid")) && node->wire(0) && !node->gate ? node : nullptr;
}

TeacherAnswers::TeacherAnswers(const Graph& teacher, RunSettings settings, DataPart part,
                               const DataSource& source)
    : teacher_(teacher),
      flat_(inferenceGraphOf(teacher)),
      batches_({std::move(part.inputs), {}, std::move(part.samples)}, dataInputsOf(flat_)),
      fixedBatch_(fixedBatchOf(dataInputsOf(flat_).front())),
      runner_(givingScores(flat_), exactInference(settings)) {
    if (batches_.part().samples.empty())
        fail("there are no samples to learn from");
    findOutputs(source);
}

/// A short run of a model with a fixed batch is filled with repeated samples.
std::vector<std::int64_t> TeacherAnswers::filledUp(std::span<const std::int64_t> samples) const {
    std::vector<std::int64_t> run(samples.begin(), samples.end());
    if (fixedBatch_ && batches_.isRow(samples[0]))
        run.resize(*fixedBatch_, samples[0]);
    return run;
}

void TeacherAnswers::findOutputs(const DataSource& source) {
    constexpr std::int64_t probedSamples = 16;
    const std::vector<std::int64_t> samples = filledUp(
        batches_.group(batches_.groupByShape().front(), fixedBatch_.value_or(probedSamples)).front());
    const Batch batch = batches_.make(samples);
    runner_.run(batch.inputs);
    const Stopwatch clock;
    const Session& session = runner_.run(batch.inputs);
    secondsPerSample_ = clock.elapsedSeconds() / static_cast<double>(batch.samples);

    const std::vector<const Node*> nodes = flat_.nodesOf(own::output);
    const bool regresses = needsOf(teacher_, source.choices.loss).regresses;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        const Tensor scores = session.findOutput(index).value_or(Tensor::none());
        if (!dividesAmong(scores, batch.samples))
            continue;
        const Node* activation = finalActivationOf(flat_, *nodes[index]);
        TaughtOutput& output = outputs_.emplace_back(index, "teacher's " + interfaceName(*nodes[index]),
                                                     activation ? activation->op : "");
        output.shape = scores.type().shape;
        output.variance = varianceOf(scores);
        if (output.activation == "Sigmoid" || (regresses && !activation))
            continue;
        output.classAxis = index == 0 && source.classAxis
                               ? ops::resolveAxis(*source.classAxis, scores.type().rank())
                               : ClassScores(flat_, nodes[index]->id).classAxisOf(scores, batch.samples);
    }
    if (outputs_.empty())
        fail("no output has f32 values for each sample, so there is nothing to learn");
}

std::string TeacherAnswers::fingerprint() const {
    constexpr std::size_t digits = 10;
    std::string hashes;
    for (const Weight& weight : teacher_.weights() | std::views::values)
        hashes += weight.tensor.contentHash();
    return hashOf(asBytes(hashes)).substr(0, digits);
}

std::vector<TeacherAnswers::Answer> TeacherAnswers::compute(std::span<const std::int64_t> samples,
                                                            const Augmentation& augmentation,
                                                            std::string_view seed, std::int64_t firstPlace) {
    std::vector<Answer> answers(samples.size());
    const std::int64_t step = fixedBatch_.value_or(std::ssize(samples));
    for (std::int64_t first = 0; first < std::ssize(samples); first += step) {
        const std::int64_t count = std::min(step, std::ssize(samples) - first);
        const Batch batch =
            batches_.make(filledUp(samples.subspan(first, count)), augmentation, seed, firstPlace + first);
        const Session& session = runner_.run(batch.inputs);
        for (const TaughtOutput& output : outputs_) {
            const Tensor scores = session.output(output.index);
            if (!dividesAmong(scores, batch.samples))
                fail("the {} is {}, which does not divide among {} samples", output.input,
                     toString(scores.type()), batch.samples);
            for (std::int64_t slot = 0; slot < count; ++slot)
                answers[first + slot].push_back(partOfSample(scores, slot, batch.samples));
        }
    }
    return answers;
}

NamedInputs TeacherAnswers::forBatch(std::span<const std::int64_t> samples, const Augmentation& augmentation,
                                     std::string_view seed, std::int64_t firstPlace) {
    constexpr std::int64_t bytesAroundTensor = 400;
    // The whole batch is computed if any sample is new, so that the teacher meets few sizes of batch.
    const bool mayKeep = !augmentation.flips && augmentation.crop == 0;
    std::vector<Answer> answers;
    if (mayKeep && std::ranges::all_of(samples, [&](std::int64_t sample) { return kept_.contains(sample); }))
        std::ranges::transform(samples, std::back_inserter(answers),
                               [&](std::int64_t sample) { return kept_.at(sample); });
    else
        answers = compute(samples, augmentation, seed, firstPlace);
    for (std::size_t slot = 0; mayKeep && keptBytes_ < mostKeptBytes && slot < samples.size(); ++slot) {
        if (!kept_.try_emplace(samples[slot], answers[slot]).second)
            continue;
        for (const Tensor& values : answers[slot])
            keptBytes_ += std::ssize(values.bytes()) + bytesAroundTensor;
    }
    NamedInputs stacked;
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
        std::vector<Tensor> parts;
        std::ranges::transform(answers, std::back_inserter(parts),
                               [&](const Answer& answer) { return answer[index]; });
        stacked[outputs_[index].input] = stackedWithPadding(parts);
    }
    return stacked;
}

} // namespace ty
