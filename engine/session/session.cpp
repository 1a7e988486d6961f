#include "engine/session/session.h"

#include "engine/core/stopwatch.h"
#include "engine/core/text.h"
#include "engine/ir/topology.h"
#include "engine/onednn/backend.h"
#include "engine/ops/builtin.h"
#include "engine/passes/passes.h"
#include "engine/passes/specialise.h"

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
                      .standsFor = producer.standsFor,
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

} // namespace

int availableThreads() { return omp_get_num_procs(); }

Machine describeMachine() { return {cpuName(), onednn::instructionSet(), onednn::version()}; }

Session::Session(Graph graph, const SessionOptions& options)
    : settings_(options.settings),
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
    const std::map<Value, Value> moved = inlineModules(graph_);
    if (options.gradients)
        adoptGradientRequest(*options.gradients, moved);
    dropWhatCannotRun(options.asFarAsValid);
    setPhase(settings_.phase);
    compiled_.at(settings_.phase).compileNs = clock.elapsedNs();
}

void Session::adoptGradientRequest(GradientRequest request, const std::map<Value, Value>& moved) {
    const auto follow = [&](Value& value) { value = moved.contains(value) ? moved.at(value) : value; };
    follow(request.objective.value);
    for (Source& source : request.sources) {
        auto* value = std::get_if<Value>(&source);
        if (value)
            follow(*value);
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

Session::Compiled Session::compile() const {
    const Stopwatch clock;
    const Registry& registry = builtinOperators();
    Graph graph = graph_;
    training_->applyTo(graph);
    Compiled compiled{std::make_shared<PlanContext>(registry, backend_, training_, names_)};
    compiled.statisticUpdates = training_->updates;
    for (const Node* output : graph.nodesOf("Output"))
        compiled.outputs.push_back({output->id, interfaceName(*output)});

    enterPhase(graph, registry, settings_.phase);
    if (gradients_) {
        auto name = gradientNames_.begin();
        for (const Value gradient : differentiate(graph, registry, *gradients_, settings_.phase)) {
            compiled.outputs.push_back({addOutputFor(graph, gradient, *name), *name, true});
            compiled.context->names[compiled.outputs.back().node] = *name++;
        }
    }
    // oneDNN specialises primitives to the thread count, so it is set before any is made.
    omp_set_num_threads(settings_.threads);
    if (backend_)
        optimize(graph, registry);
    compiled.plan = std::make_unique<Plan>(graph, compiled.context);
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
    setPhase(settings_.phase); // Another session may have changed the statistics.
    omp_set_num_threads(settings_.threads);
    const Compiled& compiled = current();
    compiled.context->innerOutputs.clear();
    latestSample_ = sample % feed_.samples.size();
    for (const auto& [id, tensor] : feed_.samples[latestSample_])
        compiled.plan->setInput(id, tensor.bytes().data());
    if (trace)
        trace->clear();
    compiled.plan->run(trace);
}

void Session::look(std::size_t sample, RunTrace* trace) {
    struct Freeze {
        TrainingState& state;
        std::uint64_t draws;
        ~Freeze() {
            state.isFrozen = false;
            state.draws = draws;
        }
    };
    const Freeze freeze{*training_, std::exchange(training_->draws, std::uint64_t{sample} << 32U)};
    training_->isFrozen = true;
    run(sample, trace);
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

std::int64_t Session::warmUp(std::int64_t budgetNs) {
    const Stopwatch clock;
    std::int64_t runs = 0;
    for (; runs == 0 || clock.elapsedNs() < budgetNs; ++runs)
        run(runs);
    return runs;
}

Samples Session::measure(std::int64_t runs, std::int64_t budgetNs) {
    Samples samples;
    RunTrace trace;
    trace.steps.reserve(plan().steps().size());
    trace.branches.reserve(plan().steps().size());
    const Stopwatch clock;
    while (samples.latenciesNs.empty() ||
           (std::ssize(samples.latenciesNs) < runs && clock.elapsedNs() < budgetNs)) {
        // Were both given the same sample, the second would find its path in the cache and seem faster.
        samples.latenciesNs.push_back(timeRun(nextSample_ + feed_.samples.size() / 2, nullptr, samples));
        samples.timedLatenciesNs.push_back(timeRun(nextSample_++, &trace, samples));
        samples.trace.append(trace);
    }
    return samples;
}

Samples Session::measureOnce(std::size_t sample) {
    Samples samples;
    run(sample, &samples.trace);
    samples.latenciesNs.push_back(timeRun(sample, nullptr, samples));
    samples.timedLatenciesNs.push_back(timeRun(sample, &samples.trace, samples));
    return samples;
}

ProfileReport Session::profile(std::int64_t runs, double seconds) {
    ProfileReport report{describeMachine(), backend_ ? "onednn" : "reference", settings_.threads,
                         compileNs()};
    report.phase = settings_.phase == Phase::Training ? "training" : "inference";
    report.names = names_;
    const Stopwatch warmUpClock;
    report.warmUpRuns = warmUp(profileWarmUpNs);
    report.warmUpNs = warmUpClock.elapsedNs();
    for (std::size_t index = 0; index < outputs().size(); ++index)
        output(index); // A model that leaves an output dead is at fault, however fast.

    constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
    const std::int64_t budgetNs = seconds > 0 ? static_cast<std::int64_t>(seconds * 1e9) : unlimited;
    Recorder recorder(profileWindow);
    const Stopwatch clock;
    for (std::int64_t left = runs > 0 ? runs : unlimited; left > 0;) {
        const Samples samples = measure(left, std::min(profileBurstNs, budgetNs - clock.elapsedNs()));
        recorder.add(samples);
        left = clock.elapsedNs() < budgetNs ? left - std::ssize(samples.latenciesNs) : 0;
    }
    report.profile = recorder.profile(plan().steps());
    report.peakBytes = plan().memory().total();
    return report;
}

} // namespace ty
