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
#include <fstream>
#include <omp.h>
#include <utility>

namespace ty {
namespace {

constexpr std::int64_t profileWarmUpNs = 200'000'000;
constexpr std::int64_t profileBurstNs = 250'000'000;
constexpr std::size_t profileWindow = 1 << 20;

std::string cpuName() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
        if (line.starts_with("model name"))
            return std::string(trimmed(std::string_view(line).substr(line.find(':') + 1)));
    }
    return "unknown";
}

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

/// Threads that have slept take milliseconds to find cores of their own, which the first steps would be
/// blamed for. They are awake once they have met promptly many times in a row.
void wakeThreads(int threads) {
    constexpr std::int64_t promptNs = 100'000;
    constexpr std::int64_t patienceNs = 30'000'000;
    constexpr int enoughMeetings = 200;
    const Stopwatch clock;
    for (int prompt = 0; prompt < enoughMeetings && clock.elapsedNs() < patienceNs;) {
        const Stopwatch meeting;
#pragma omp parallel num_threads(threads)
        {
#pragma omp barrier
        }
        prompt = meeting.elapsedNs() < promptNs ? prompt + 1 : 0;
    }
}

} // namespace

int availableThreads() { return omp_get_num_procs(); }

Machine describeMachine() { return {cpuName(), onednn::instructionSet(), onednn::version()}; }

Session::Session(Graph graph, const SessionOptions& options)
    : settings_(options.settings),
      isUnfused_(options.isUnfused),
      updatesWeights_(options.updatesWeights),
      compilesOnce_(options.compilesOnce),
      graph_(std::move(graph)),
      training_(options.sharedTraining ? options.sharedTraining : std::make_shared<TrainingState>()) {
    if (settings_.threads == 0)
        settings_.threads = availableThreads();
    if (settings_.backend == BackendKind::OneDnn)
        backend_ = options.sharedBackend ? options.sharedBackend : onednn::makeBackend();
    for (const Value& tap : options.taps)
        addOutputFor(graph_, tap, nameOfValue(graph_, tap));
    for (const Node& node : graph_.nodes())
        names_[node.id] = node.name;
    feed_ = makeFeed(graph_, builtinOperators(), options.inputs);

    const Stopwatch clock;
    applyBypasses(graph_);
    moved_ = inlineModules(graph_);
    if (options.gradients)
        adoptGradientRequest(*options.gradients);
    dropWhatCannotRun(options.asFarAsValid);
    setPhase(settings_.phase);
    compiled_.at(settings_.phase).compileNs = clock.elapsedNs();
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
    Compiled compiled{
        std::make_shared<PlanContext>(registry, backend_, training_, names_, isUnfused_, optimisations)};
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
        optimize(graph, registry, compiled.context->optimisations, isUnfused_);
    compiled.plan = std::make_unique<Plan>(std::move(graph), compiled.context);
    compiled.compileNs = clock.elapsedNs();
    return compiled;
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
    run(feed_.samples[latestSample_], trace);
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
    const Freeze freeze{*training_, *current().context,
                        std::exchange(training_->draws, std::uint64_t{sample} << 32U)};
    training_->isFrozen = true;
    freeze.context.observer = observer;
    try {
        run(sample, trace);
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

std::int64_t Session::timeRun(std::size_t sample, RunTrace* trace, Samples& samples) {
    // A run that had to compile a segment is repeated. The second finds it, if the cache could keep it.
    for (int attempt = 0;; ++attempt) {
        const std::int64_t compiledBefore = current().context->compiledSegments;
        const Stopwatch clock;
        run(sample, trace);
        const std::int64_t elapsedNs = clock.elapsedNs();
        if (current().context->compiledSegments == compiledBefore)
            return elapsedNs;
        if (attempt == 1) {
            ++samples.compilingRuns;
            return elapsedNs;
        }
    }
}

void Session::addPlainRun(std::size_t sample, Samples& samples) {
    const std::int64_t latencyNs = timeRun(sample, nullptr, samples);
    samples.plainRuns.push_back({latencyNs, plan().route()});
}

void Session::addTimedRun(std::size_t sample, Samples& samples) {
    trace_.steps.reserve(plan().steps().size());
    trace_.branches.reserve(plan().steps().size());
    const std::int64_t latencyNs = timeRun(sample, &trace_, samples);
    samples.timedRuns.push_back({latencyNs, static_cast<std::int64_t>(latestSample_), trace_});
}

void Session::warmUp(std::int64_t budgetNs) {
    const Stopwatch clock;
    for (warmUpRuns_ = 0; warmUpRuns_ == 0 || clock.elapsedNs() < budgetNs; ++warmUpRuns_)
        run(warmUpRuns_);
    warmUpNs_ = clock.elapsedNs();
}

Samples Session::measure(std::int64_t runs, std::int64_t budgetNs) {
    wakeThreads(settings_.threads);
    Samples samples;
    const Stopwatch clock;
    for (; samples.size() == 0 || (samples.size() < runs && clock.elapsedNs() < budgetNs); ++measuredRuns_) {
        // Were both given the same sample, the second would find its path in the cache and seem faster.
        if (measuredRuns_ % 2 == 0)
            addPlainRun(measuredRuns_ / 2 + feed_.samples.size() / 2, samples);
        else
            addTimedRun(measuredRuns_ / 2, samples);
    }
    return samples;
}

Samples Session::measureOnce(std::size_t sample) {
    Samples samples;
    run(sample, &trace_);
    addPlainRun(sample, samples);
    addTimedRun(sample, samples);
    return samples;
}

void Session::runMeasured(const InputValues& inputs, Samples& samples) {
    if (samples.size() == 0)
        wakeThreads(settings_.threads);
    const bool hasTimers = measuredRuns_ % 2 == 0;
    const std::int64_t compiledBefore = current().context->compiledSegments;
    const Stopwatch clock;
    run(inputs, hasTimers ? &trace_ : nullptr);
    const std::int64_t latencyNs = clock.elapsedNs();
    if (warmUpRuns_ == 0) {
        warmUpRuns_ = 1;
        warmUpNs_ = latencyNs;
    } else if (current().context->compiledSegments == compiledBefore) {
        ++measuredRuns_;
        if (hasTimers)
            samples.timedRuns.push_back({latencyNs, 0, trace_});
        else
            samples.plainRuns.push_back({latencyNs, plan().route()});
    }
}

RunConditions Session::conditions() const {
    return {describeMachine(),
            backend_ ? "onednn" : "reference",
            settings_.phase == Phase::Training ? "training" : "inference",
            settings_.threads,
            current().compileNs,
            warmUpRuns_,
            warmUpNs_,
            plan().memory(),
            backend_ ? settings_.optimisations.namesOfThoseOff() : Texts()};
}

ProfileReport Session::profile(std::int64_t runs, double seconds) {
    warmUp(profileWarmUpNs);
    for (std::size_t index = 0; index < outputs().size(); ++index)
        output(index); // A model that leaves an output dead is at fault, however fast.

    constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
    const std::int64_t budgetNs = seconds > 0 ? static_cast<std::int64_t>(seconds * 1e9) : unlimited;
    Recorder recorder(profileWindow);
    const Stopwatch clock;
    measuredRuns_ = 0;
    for (std::int64_t left = runs > 0 ? 2 * std::min(runs, unlimited / 2) : unlimited; left > 0;) {
        const Samples samples = measure(left, std::min(profileBurstNs, budgetNs - clock.elapsedNs()));
        recorder.add(samples);
        // Out of time, it still makes the two kinds equal in number.
        left = clock.elapsedNs() < budgetNs ? left - samples.size()
                                            : static_cast<std::int64_t>(measuredRuns_ % 2);
    }
    return {conditions(), recorder.profile(plan().steps()), names_};
}

} // namespace ty
