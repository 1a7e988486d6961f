#include "engine/generate/token_source.h"

#include "engine/generate/decoder_ports.h"
#include "engine/generate/generation_loop.h"
#include "engine/ir/appending.h"
#include "engine/ir/bodies.h"
#include "engine/kernels/sampler.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/decoder_layers.h"
#include "engine/ops/control/preparation.h"
#include "engine/passes/passes.h"
#include "engine/passes/specialise.h"

#include <cmath>

namespace ty {
namespace {

constexpr std::size_t runsKept = 2048;

/// The iterations that bind the plans for the prompt and for one token.
constexpr std::int64_t compilingIterations = 2;

/// The time of a node that the user's graph lacks goes to the model's result.
Graph withGenerationLoop(const GenerateJob& job) {
    Graph graph = job.graph;
    inlineModules(graph);
    if (sampleNodeOf(graph))
        return graph;
    // The ports of modules would hide who reads a cache.
    rewrite(graph, builtinOperators(), removeIdentities);
    const NodeId logits = decoderPortsOf(graph).logits;
    addGenerationLoop(graph, job.model);
    for (const NodeId id : graph.nodeIds()) {
        graph.update(id, [&](Node& node) {
            std::erase_if(node.standsFor, [&](NodeId origin) { return !graph.contains(origin); });
            if (!job.graph.contains(id) && node.standsFor.empty())
                node.standsFor = {logits};
        });
    }
    return graph;
}

} // namespace

TokenSource::TokenSource(const GenerateJob& job, Tokenizer tokenizer)
    : job_(job), tokenizer_(std::move(tokenizer)), graph_(withGenerationLoop(job)), tokenTimes_(runsKept) {
    const Node sample = *sampleNodeOf(graph_);
    loop_ = sample.parent;
    graph_.update(sample.id, [&](Node& node) {
        applySampling(node, job.sampling);
        if (job.ignoresEnd)
            node.attributes.erase("end_tokens");
        endTokens_ = ops::settingOf<Integers>(node, "end_tokens");
    });
    results_ = bodyOf(graph_, loop_).outputs;
    tokenOutput_ = addBodyOutput(graph_, loop_, "token", Value{sample.id, 0});
    if (job.isInspected)
        scoresOutput_ =
            appendNode(graph_, "scores", builtinOperators().get("Output"), {sample.source(0)}, {}, loop_)
                .node;
}

InputValues TokenSource::valuesOf(const NamedInputs& inputs) {
    NamedInputs wanted;
    for (const Node* input : graph_.nodesOf(own::input)) {
        if (const auto given = inputs.find(interfaceName(*input)); given != inputs.end())
            wanted[given->first] = adaptedToInput(given->second, *input);
        else if (!input->hasInput(0))
            fail("its input {} is not one that a model which writes text has", interfaceName(*input));
    }
    if (!session_)
        session_ = std::make_unique<Session>(
            graph_, SessionOptions{.settings = job_.settings, .inputs = {wanted}, .keepsSizesOpen = true});
    InputValues values;
    for (const auto& [name, tensor] : wanted)
        values[inputNamed(graph_, name).id] = tensor;
    return values;
}

bool TokenSource::write(Passage& passage, const Integers& kept, std::int64_t most, const Take& take) {
    Integers given = passage.opening;
    given.insert(given.end(), kept.begin(), kept.end());
    given.resize(passage.opening.size() + most, freePlace);
    NamedInputs inputs = passage.source;
    inputs[interfaceName(*decoderInputOf(graph_))] = rowOfTokens(passage.prompt);
    inputs[interfaceName(inputNamed(graph_, givenTokensName))] = rowOfTokens(given);
    const InputValues values = valuesOf(inputs);

    passage_ = &passage;
    room_ = std::ssize(passage.prompt) + std::ssize(given);
    take_ = &take;
    iteration_ = uncountedNs_ = 0;
    latest_ = freePlace;
    boundNs_ = bindingNs();
    trace_.clear();
    clock_ = {};
    session_->inspect(values, *this, job_.isInspected ? &trace_ : nullptr);
    return isEndToken(latest_);
}

/// Between two iterations, the Loop compiles its body again if a size has changed for the first time.
void TokenSource::iterationBegan(NodeId loop) {
    if (loop == loop_ && iteration_ == 1)
        uncountedNs_ += clock_.elapsedNs() - endedNs_;
}

RunTrace* TokenSource::traceOfIteration(NodeId loop, RunTrace* usual) {
    if (loop != loop_)
        return usual;
    const std::int64_t written = iteration_ - std::ssize(passage_->opening);
    return job_.isInspected && (written <= 0 || written % 2 == 0) ? &trace_ : nullptr;
}

void TokenSource::iterationEnded(NodeId loop, const Context& body) {
    if (loop != loop_)
        return;
    endedNs_ = clock_.elapsedNs();
    const std::int64_t bound = bindingNs() - std::exchange(boundNs_, bindingNs());
    uncountedNs_ += iteration_ < compilingIterations ? bound : 0;
    latest_ = *reinterpret_cast<const std::int64_t*>(body.output(tokenOutput_).data);
    if (iteration_ < std::ssize(passage_->opening)) {
        passage_->opening[iteration_++] = latest_;
        return;
    }
    GeneratedToken token{.id = latest_, .latencyNs = std::max<std::int64_t>(endedNs_ - uncountedNs_, 1)};
    totalNs_ += token.latencyNs;
    cacheBytes_ = 0;
    for (const NodeId output : results_) {
        if (const ValueRef value = body.findOutput(output); value && value.type->rank() == cacheTokenAxis + 2)
            cacheBytes_ += static_cast<std::int64_t>(bytesOf(*value.type));
    }
    if (job_.isInspected) {
        record(token.latencyNs);
        addChances(token, body);
    }
    ++iteration_;
    (*take_)(std::move(token));
    clock_ = {};
    uncountedNs_ = endedNs_ = 0;
}

void TokenSource::record(std::int64_t latencyNs) {
    const std::int64_t written = iteration_ - std::ssize(passage_->opening);
    // A plan counts an attention's work for a cache that is full.
    const double filled =
        static_cast<double>(std::ssize(passage_->prompt) + iteration_) / static_cast<double>(room_);
    for (StepTime& step : trace_.steps) {
        if (session_->steps()[step.step].impl.find(ops::cached_attention::kernelName) != std::string::npos) {
            step.flops *= filled;
            step.bytes = std::llround(static_cast<double>(step.bytes) * filled);
        }
    }
    if (written == 0) {
        Recorder times(1);
        times.add({{{latencyNs}}, {{.latencyNs = latencyNs, .trace = trace_}}});
        promptProfile_ = times.profile(session_->stepsOfLatestRun());
    } else if (written % 2 == 0) {
        tokenTimes_.add({{}, {{.latencyNs = latencyNs, .trace = trace_}}});
    } else {
        tokenTimes_.add({{{latencyNs}}});
    }
    trace_.clear();
}

void TokenSource::addChances(GeneratedToken& token, const Context& body) const {
    constexpr std::int64_t shown = 8;
    const Tensor scores =
        body.output(scoresOutput_.value_or(NodeId())).toTensor().convertedTo(ElementType::F32);
    const std::span<const float> row = scores.values<float>().last(scores.extents().back());
    if (token.id >= std::ssize(row))
        return;
    const std::vector<kernels::TokenChance> chances = kernels::chancesOf(row, token.id, shown);
    token.probability = chances[0].probability;
    for (const auto& [id, probability] : chances | std::views::drop(1))
        token.alternatives.push_back({tokenizer_.labelOf(id), probability});
}

std::optional<Profile> TokenSource::tokenProfile() const {
    Profile profile = tokenTimes_.profile(session_->stepsOfLatestRun());
    return profile.latestRun ? std::optional(std::move(profile)) : std::nullopt;
}

void TokenSource::describe(Generation& generation) const {
    generation.totalNs = totalNs_;
    generation.cacheBytes = cacheBytes_;
    generation.conditions = session_->conditions();
    generation.promptProfile = promptProfile_;
}

} // namespace ty
