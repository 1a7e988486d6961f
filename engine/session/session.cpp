#include "engine/session/session.h"

#include "engine/core/stopwatch.h"
#include "engine/core/text.h"
#include "engine/ir/bypass.h"
#include "engine/ir/topology.h"
#include "engine/onednn/backend.h"
#include "engine/ops/builtin.h"
#include "engine/passes/passes.h"
#include "engine/passes/specialise.h"
#include "engine/passes/training.h"

#include <algorithm>
#include <omp.h>
#include <utility>

namespace ty {
namespace {

/// It is charged to the node that gives the value.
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

std::set<NodeId> runnableNodes(const Analysis& analysis) {
    std::set<NodeId> ids;
    for (const auto& [id, facts] : analysis.nodes) {
        if (facts.canRun())
            ids.insert(id);
    }
    return ids;
}

/// Whether the nodes that outputs need are sound while the sizes are still open.
bool isSoundWhileOpen(Graph graph) {
    std::vector<NodeId> outputs;
    std::ranges::transform(graph.nodesOf("Output"), std::back_inserter(outputs), &Node::id);
    keepOnly(graph, neededBy(graph, outputs));
    return !outputs.empty() && !analyze(graph, builtinOperators()).hasErrors();
}

} // namespace

Session::Session(Graph graph, const SessionOptions& options)
    : settings_(options.settings),
      isUnfused_(options.isUnfused),
      updatesWeights_(options.updatesWeights),
      compilesOnce_(options.compilesOnce),
      graph_(std::move(graph)),
      training_(options.sharedTraining ? options.sharedTraining : std::make_shared<TrainingState>()) {
    if (settings_.threads == 0)
        settings_.threads = defaultThreads();
    if (settings_.backend == BackendKind::OneDnn)
        backend_ = options.sharedBackend ? options.sharedBackend : onednn::makeBackend();
    for (const Value& tap : options.taps)
        addOutputFor(graph_, tap, nameOfValue(graph_, tap));
    for (const Node& node : graph_.nodes())
        names_[node.id] = node.name;
    std::optional<Graph> open = graph_;
    feed_ = makeFeed(graph_, builtinOperators(), options.inputs);

    const Stopwatch clock;
    applyBypasses(graph_);
    moved_ = inlineModules(graph_);
    if (options.gradients)
        adoptGradientRequest(*options.gradients);
    try {
        dropWhatCannotRun(options.asFarAsValid);
    } catch (const Error& error) {
        if (!feed_.assumedDims.empty() && isSoundWhileOpen(*open))
            rethrowNamingDims(error, feed_.assumedDims);
        throw;
    }
    open.reset(); // It would keep each weight from being freed once that is packed.
    namingAssumedLengths([this] { setPhase(settings_.phase); });
    compiled_.at(settings_.phase).compileNs = clock.elapsedNs();
}

template <class Action>
void Session::namingAssumedLengths(const Action& action) {
    try {
        action();
    } catch (const Error& error) {
        // What folding or a run finds is seldom due to a size of 1.
        if (std::ranges::any_of(feed_.assumedDims, [](const auto& dim) { return dim.second != 1; }))
            rethrowNamingDims(error, feed_.assumedDims);
        throw;
    }
}

void Session::adoptGradientRequest(GradientRequest request) {
    request.objective.value = observedAs(request.objective.value);
    for (Source& source : request.sources) {
        auto* value = std::get_if<Value>(&source);
        if (value)
            *value = observedAs(*value);
        gradientNames_.push_back("gradient of " +
                                 (value ? nameOfValue(graph_, *value) : std::get<Binding>(source).weight));
    }
    gradientWarning_ = constantObjectiveWarning(graph_, request.objective);
    gradients_ = std::move(request);
}

void Session::dropWhatCannotRun(bool asFarAsValid) {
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
        std::ranges::transform(graph_.nodesOf("Output"), std::back_inserter(roots), &Node::id);
        if (roots.empty())
            fail("the model has no output");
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
    for (const auto& [name, weight] : wantedWeights)
        graph_.setWeight(name, weight); // One that nothing reads has a gradient of zeros.
}

Session::Compiled Session::compile() {
    const Stopwatch clock;
    const Registry& registry = builtinOperators();
    Graph graph = graph_;
    training_->applyTo(graph);
    if (compilesOnce_)
        graph_.removeWeights();
    Optimisations optimisations = settings_.optimisations;
    if (isUnfused_) {
        // An observer needs each value by itself, and a NaN only where it belongs.
        optimisations.set(Optimisation::Views, false);
        optimisations.set(Optimisation::Winograd, false);
    }
    Compiled compiled{std::make_shared<PlanContext>(registry, backend_, training_, names_, isUnfused_,
                                                    optimisations,
                                                    LayerArithmetic{precision(), onednn::narrowAbilities()})};
    compiled.statisticUpdates = training_->updates;
    for (const Node* output : graph.nodesOf("Output"))
        compiled.outputs.push_back({output->id, interfaceName(*output)});

    enterPhase(graph, registry, settings_.phase);
    if (gradients_ && updatesWeights_) {
        const Value norm = addUpdates(graph, registry, *gradients_,
                                      differentiate(graph, registry, *gradients_, settings_.phase));
        compiled.outputs.push_back({addOutputFor(graph, norm, "squared norm"), "squared norm"});
    } else if (gradients_) {
        auto name = gradientNames_.begin();
        for (const Value gradient : differentiate(graph, registry, *gradients_, settings_.phase,
                                                  isUnfused_ ? &compiled.trail : nullptr)) {
            compiled.outputs.push_back({addOutputFor(graph, gradient, *name), *name, true});
            compiled.context->names[compiled.outputs.back().node] = *name++;
        }
    }
    // oneDNN specialises primitives to the thread count, so it is set before any is made.
    omp_set_num_threads(settings_.threads);
    if (backend_)
        optimize(graph, registry, compiled.context->optimisations, isUnfused_, compiled.context->arithmetic);
    compiled.plan = std::make_unique<Plan>(std::move(graph), compiled.context);
    compiled.compileNs = clock.elapsedNs();
    return compiled;
}

Precision Session::precision() const {
    return backend_ && !gradients_ && settings_.phase == Phase::Inference ? settings_.precision
                                                                          : Precision::F32;
}

void Session::setPhase(Phase phase) {
    settings_.phase = phase;
    const auto known = compiled_.find(phase);
    // The old plan lives until the new one is made, so that its primitives are still in the cache.
    if (known == compiled_.end() ||
        (phase == Phase::Inference && known->second.statisticUpdates != training_->updates))
        compiled_.insert_or_assign(phase, compile());
}

void Session::run(std::size_t sample, RunTrace* trace) {
    latestSample_ = sample % feed_.samples.size();
    namingAssumedLengths([&] { run(feed_.samples[latestSample_], trace); });
}

void Session::run(const InputValues& inputs, RunTrace* trace) {
    setPhase(settings_.phase); // Another session may have changed the statistics.
    omp_set_num_threads(settings_.threads);
    const Compiled& compiled = current();
    compiled.context->innerOutputs.clear();
    for (const auto& [id, tensor] : inputs)
        compiled.plan->setInput(id, tensor.bytes().data());
    if (trace)
        trace->clear();
    compiled.plan->run(trace);
}

void Session::look(std::size_t sample, RunTrace* trace, RunObserver* observer) {
    latestSample_ = sample % feed_.samples.size();
    runFrozen(feed_.samples[latestSample_], std::uint64_t{sample} << 32U, trace, observer);
}

void Session::look(const InputValues& inputs, RunObserver& observer) {
    runFrozen(inputs, 0, nullptr, &observer);
}

void Session::runFrozen(const InputValues& inputs, std::uint64_t draws, RunTrace* trace,
                        RunObserver* observer) {
    struct Freeze {
        TrainingState& state;
        PlanContext& context;
        std::uint64_t draws;
        ~Freeze() {
            state.isFrozen = false;
            state.draws = draws;
            context.observer = nullptr;
        }
    };
    setPhase(settings_.phase); // Now, since it may replace the plan.
    const Freeze freeze{*training_, *current().context, std::exchange(training_->draws, draws)};
    training_->isFrozen = true;
    freeze.context.observer = observer;
    try {
        run(inputs, trace);
    } catch (const RunInterrupted&) {
        return;
    }
}

std::optional<Tensor> Session::findOutput(std::size_t index) const {
    const NodeId node = outputs().at(index).node;
    const std::map<NodeId, Tensor>& inner = current().context->innerOutputs;
    if (inner.contains(node))
        return inner.at(node);
    const TensorView* view = plan().findOutput(node);
    return view ? std::optional(Tensor(*view)) : std::nullopt;
}

Tensor Session::output(std::size_t index) const {
    if (std::optional<Tensor> value = findOutput(index))
        return *value;
    const Output& output = outputs()[index];
    if (graph_.contains(output.node) && graph_.node(output.node).parent != topLevel)
        fail("{}: it got no value in any turn of {}", output.name,
             graph_.node(graph_.node(output.node).parent).name);
    return Tensor(plan().output(output.node));
}

} // namespace ty
