#include "engine/session/compiler.h"

#include "engine/backends/cpu/device.h"
#include "engine/backends/cpu/threads.h"
#include "engine/core/stopwatch.h"
#include "engine/ir/bypass.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/passes/autodiff/training.h"
#include "engine/passes/sharding/sharding.h"
#include "engine/passes/specialise.h"
#include "engine/session/lookup.h"

#include <algorithm>

namespace ty {
namespace {

std::set<NodeId> runnableNodes(const Analysis& analysis) {
    std::set<NodeId> ids;
    for (const auto& [id, facts] : analysis.nodes) {
        if (facts.canRun())
            ids.insert(id);
    }
    return ids;
}

GradientRequest withValuesMoved(GradientRequest request, const std::map<Value, Value>& moved) {
    const auto move = [&](Value& value) { value = moved.contains(value) ? moved.at(value) : value; };
    move(request.objective.value);
    for (Source& source : request.sources) {
        if (auto* value = std::get_if<Value>(&source))
            move(*value);
    }
    return request;
}

bool fusesOnNativeKernels(const Optimisations& optimisations) {
    return cpu::vectorLanes() >= 8 && optimisations.has(Optimisation::Kernels) &&
           optimisations.has(Optimisation::Fusion);
}

/// Adds the backward pass and the updates. Returns the gradients' squared norm.
Value addTrainingSteps(Graph& graph, GradientRequest request, Phase phase, const Sharding* sharding) {
    const Registry& registry = builtinOperators();
    if (!sharding)
        return addUpdates(graph, registry, request, differentiate(graph, registry, request, phase));
    request.objective.value = shardForward(graph, registry, *sharding, request.objective.value);
    const Value norm =
        addSummedUpdates(graph, registry, request, differentiate(graph, registry, request, phase));
    shardBackward(graph, registry);
    return norm;
}

} // namespace

NodeId addOutputFor(Graph& graph, Value value, const std::string& name) {
    const Node& producer = graph.node(value.node);
    return graph.add({.name = name,
                      .op = "Output",
                      .domain = std::string(ownDomain),
                      .attributes = {{"name", name}},
                      .inputs = {value},
                      .parent = producer.parent,
                      .standsFor = producer.origins(),
                      .gradientOf = producer.gradientOf});
}

Compiler::Compiler(Graph graph, std::map<NodeId, std::string> names, const SessionOptions& options)
    : graph_(std::move(graph)),
      names_(std::move(names)),
      isUnfused_(options.isUnfused),
      updatesWeights_(options.updatesWeights),
      compilesOnce_(options.compilesOnce),
      sharding_(options.sharding) {
    if (options.settings.backend == BackendKind::OneDnn)
        backend_ = options.sharedBackend ? options.sharedBackend : cpu::makeBackend();
    // An unfused program shows tensors, and those of a bypassed branch can still be looked at.
    const std::set<NodeId> cutOff = isUnfused_ ? std::set<NodeId>() : nodesCutOffByBypasses(graph_);
    applyBypasses(graph_);
    moved_ = inlineModules(graph_);
    if (options.gradients)
        adoptGradientRequest(*options.gradients);
    dropWhatCannotRun(options.asFarAsValid, cutOff);
}

void Compiler::adoptGradientRequest(GradientRequest request) {
    request = withValuesMoved(std::move(request), moved_);
    for (const Source& source : request.sources) {
        const auto* value = std::get_if<Value>(&source);
        gradientNames_.push_back("gradient of " +
                                 (value ? nameOfValue(graph_, *value) : std::get<Binding>(source).weight));
    }
    gradientWarning_ = constantObjectiveWarning(graph_, builtinOperators(), request.objective);
    gradients_ = std::move(request);
}

void Compiler::dropWhatCannotRun(bool asFarAsValid, const std::set<NodeId>& cutOff) {
    std::vector<NodeId> differentiated;
    Graph::Weights wantedWeights;
    if (gradients_) {
        differentiated.push_back(gradients_->objective.value.node);
        for (const Source& source : gradients_->sources) {
            if (const auto* binding = std::get_if<Binding>(&source))
                wantedWeights.emplace(binding->weight, graph_.weights().at(binding->weight));
            else
                differentiated.push_back(std::get<Value>(source).node);
        }
    }
    if (!asFarAsValid) {
        std::vector<NodeId> roots = differentiated;
        std::ranges::transform(graph_.nodesOf(own::output), std::back_inserter(roots), &Node::id);
        if (roots.empty())
            fail("the model has no output");
        keepOnly(graph_, neededBy(graph_, roots));
    } else if (!cutOff.empty()) {
        std::vector<NodeId> roots = differentiated;
        std::ranges::set_difference(graph_.nodeIds(), cutOff, std::back_inserter(roots));
        keepOnly(graph_, neededBy(graph_, roots));
    }
    const Analysis analysis = analyze(graph_, builtinOperators());
    diagnostics_ = analysis.diagnostics;
    if (asFarAsValid)
        keepOnly(graph_, runnableNodes(analysis));
    else
        requireNoErrors(graph_, analysis);

    for (const NodeId id : differentiated) {
        if (!graph_.contains(id))
            fail("there is no gradient until {} can run", names_.at(id));
    }
    // A weight that nothing reads is restored, and gets a gradient of zeros.
    for (const auto& [name, weight] : wantedWeights)
        graph_.setWeight(name, weight);
}

CompiledProgram Compiler::compile(const RunSettings& settings,
                                  const std::shared_ptr<TrainingState>& training) {
    const Stopwatch clock;
    const Registry& registry = builtinOperators();
    Graph graph = graph_;
    training->applyTo(graph);
    if (compilesOnce_)
        graph_.removeWeights();
    Optimisations optimisations = settings.optimisations;
    if (isUnfused_) {
        // An observer needs each value in its own buffer, and Winograd would spread a NaN to neighbouring
        // outputs.
        optimisations.set(Optimisation::Views, false);
        optimisations.set(Optimisation::Winograd, false);
    }
    const auto shared =
        std::make_shared<ProgramSettings>(registry, backend_, training, names_, isUnfused_, optimisations,
                                          LayerArithmetic{precisionUnder(settings), cpu::precisionSupport()});
    CompiledProgram compiled;
    compiled.statisticUpdates = training->updates;
    for (const Node* output : graph.nodesOf(own::output))
        compiled.outputs.push_back({output->id, interfaceName(*output)});

    enterPhase(graph, registry, settings.phase);
    if (updatesWeights_) {
        seedNoise(graph, registry);
        numberSeeds(graph);
    }
    const std::map<Value, Value> divided =
        divideRows(graph, registry, isUnfused_ || (gradients_ && !updatesWeights_));
    for (const auto& [original, moved] : divided)
        compiled.originals[moved] = original;
    const GradientRequest request = gradients_ ? withValuesMoved(*gradients_, divided) : GradientRequest();
    if (gradients_ && updatesWeights_) {
        // Shards take their statistics together, which a pooled norm cannot.
        if (backend_ && !isUnfused_ && !sharding_ && fusesOnNativeKernels(optimisations))
            rewrite(graph, registry, poolWithinNorm);
        const Value norm = addTrainingSteps(graph, request, settings.phase, sharding_.get());
        compiled.outputs.push_back({addOutputFor(graph, norm, "squared norm"), "squared norm"});
    } else if (gradients_) {
        auto name = gradientNames_.begin();
        for (const Value gradient : differentiate(graph, registry, request, settings.phase,
                                                  isUnfused_ ? &compiled.trail : nullptr)) {
            compiled.outputs.push_back({addOutputFor(graph, gradient, *name), *name, true});
            shared->names[compiled.outputs.back().node] = *name++;
        }
    }
    // Constant folding runs kernels.
    cpu::useThreads(settings.threads);
    compiled.program = std::make_shared<Program>(std::move(graph), shared);
    compiled.compileNs = clock.elapsedNs();
    return compiled;
}

Precision Compiler::precisionUnder(const RunSettings& settings) const {
    return backend_ && !gradients_ && settings.phase == Phase::Inference ? settings.precision
                                                                         : Precision::F32;
}

} // namespace ty
