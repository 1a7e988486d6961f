#include "engine/session/session.h"

#include "engine/backends/cpu/device.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/stopwatch.h"
#include "engine/core/text.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"

#include <algorithm>
#include <omp.h>
#include <utility>

namespace ty {
namespace {

/// Whether the nodes that the outputs need have no errors while the input sizes are still open.
bool isValidWhileOpen(Graph graph) {
    std::vector<NodeId> outputs;
    std::ranges::transform(graph.nodesOf(own::output), std::back_inserter(outputs), &Node::id);
    keepOnly(graph, neededBy(graph, outputs));
    return !outputs.empty() && !analyze(graph, builtinOperators()).hasErrors();
}

} // namespace

Session::Session(Graph graph, const SessionOptions& options)
    : settings_(options.settings),

      training_(options.sharedTraining ? options.sharedTraining : std::make_shared<TrainingState>()) {
    if (settings_.threads == 0)
        settings_.threads = defaultThreads();
    for (const Value& tap : options.taps)
        addOutputFor(graph, tap, nameOfValue(graph, tap));
    std::map<NodeId, std::string> names;
    for (const Node& node : graph.nodes())
        names[node.id] = node.name;
    std::optional<Graph> open = graph;
    feed_ = makeFeed(graph, builtinOperators(), options.inputs);

    const Stopwatch clock;
    try {
        compiler_ = std::make_unique<Compiler>(std::move(graph), std::move(names), options);
    } catch (const Error& error) {
        if (!feed_.assumedDims.empty() && isValidWhileOpen(*open))
            rethrowNamingDims(error, feed_.assumedDims);
        throw;
    }
    open.reset(); // This copy would keep the original weights in memory after they are packed.
    namingAssumedLengths([this] { setPhase(settings_.phase); });
    compiled_.at(settings_.phase).compileNs = clock.elapsedNs();
}

template <class Action>
void Session::namingAssumedLengths(const Action& action) {
    try {
        action();
    } catch (const Error& error) {
        // An error from constant folding or from a run is seldom caused by an assumed size of 1.
        if (std::ranges::any_of(feed_.assumedDims, [](const auto& dim) { return dim.second != 1; }))
            rethrowNamingDims(error, feed_.assumedDims);
        throw;
    }
}

void Session::setPhase(Phase phase) {
    settings_.phase = phase;
    const auto known = compiled_.find(phase);
    // The old plan lives until the new one is made, so that its primitives are still in the cache.
    if (known == compiled_.end() ||
        (phase == Phase::Inference && known->second.statisticUpdates != training_->updates))
        compiled_.insert_or_assign(phase, compiler_->compile(settings_, training_));
}

void Session::run(std::size_t sample, RunTrace* trace) {
    latestSample_ = sample % feed_.samples.size();
    namingAssumedLengths([&] { run(feed_.samples[latestSample_], trace); });
}

void Session::run(const InputValues& inputs, RunTrace* trace) {
    setPhase(settings_.phase); // Another session may have changed the statistics.
    omp_set_num_threads(settings_.threads);
    const CompiledPlan& compiled = current();
    compiled.context->innerOutputs.clear();
    for (const auto& [id, tensor] : inputs)
        compiled.plan->setInput(id, tensor.bytes().data());
    if (trace)
        trace->clear();
    compiled.plan->run(trace);
}

void Session::inspect(std::size_t sample, RunTrace* trace, RunObserver* observer) {
    latestSample_ = sample % feed_.samples.size();
    runFrozen(feed_.samples[latestSample_], std::uint64_t{sample} << 32U, trace, observer);
}

void Session::inspect(const InputValues& inputs, RunObserver& observer) {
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
    setPhase(settings_.phase); // This comes first, since it may replace the plan.
    const Freeze freeze{*training_, *current().context, std::exchange(training_->draws, draws)};
    training_->isFrozen = true;
    freeze.context.observer = observer;
    try {
        run(inputs, trace);
    } catch (const RunInterrupted&) {
        return;
    }
}

RunConditions Session::conditions() const {
    const bool isFast = settings_.backend == BackendKind::OneDnn;
    const Precision precision = compiler_->precisionUnder(settings_);
    return {describeMachine(),
            isFast ? "onednn" : "reference",
            settings_.phase == Phase::Training ? "training" : "inference",
            settings_.threads,
            current().compileNs,
            0,
            0,
            plan().memory(),
            isFast ? settings_.optimisations.namesOfThoseOff() : Texts(),
            std::string(nameOf(precision)),
            precision == Precision::Bf16 && !cpu::precisionSupport().hasBf16Instructions};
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
    const SessionOutput& output = outputs()[index];
    const Graph& graph = compiler_->graph();
    if (graph.contains(output.node) && graph.node(output.node).parent != topLevel)
        fail("{}: it got no value in any iteration of {}", output.name,
             graph.node(graph.node(output.node).parent).name);
    return Tensor(plan().output(output.node));
}

} // namespace ty
