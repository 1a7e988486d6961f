#include "engine/session/session.h"

#include "engine/backends/cpu/device.h"
#include "engine/backends/cpu/threads.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/stopwatch.h"
#include "engine/core/text.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"

#include <algorithm>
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

bool haveMixedTypes(const std::vector<InputValues>& samples) {
    const auto typeOf = [](const auto& entry) -> const TensorType& { return entry.second.type(); };
    return std::ranges::any_of(samples, [&](const InputValues& sample) {
        return !std::ranges::equal(sample, samples.front(), {}, typeOf, typeOf);
    });
}

/// Opens again the sizes that makeFeed() has fixed in `fed`, apart from those that the caller chose. Each
/// gets a symbol. A model that is valid only at fixed sizes keeps them.
void reopenSizes(Graph& fed, Graph stated, const InputChoices& choices) {
    applyShapes(stated, choices);
    Graph open = fed;
    for (const Node* input : fed.nodesOf(own::input)) {
        const auto* fixed = attributeOf<Shape>(*input, "shape");
        if (!fixed || input->fixedType || input->attributes.contains("entries"))
            continue;
        if (!attributeOf<Shape>(stated.node(input->id), "shape"))
            setInputShape(stated, input->id, Shape(fixed->size()));
        const Node& original = stated.node(input->id);
        TensorType type{statedElement(original), *attributeOf<Shape>(original, "shape")};
        for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
            if (!type.shape[axis].isKnown())
                type.shape[axis] = Dim::named(nameOfDim(original, axis));
        }
        fixInputType(open, input->id, type);
    }
    if (!analyze(open, builtinOperators()).hasErrors() || isValidWhileOpen(open) || !isValidWhileOpen(fed))
        fed = std::move(open);
}

/// Shows a port's rows as a result of its Switch, and an index as its Merge's, though other nodes compute
/// them.
class RenamingObserver final : public RunObserver {
public:
    RenamingObserver(RunObserver* observer, const std::map<Value, Value>& originals)
        : observer_(observer), originals_(originals) {}

    void stepped(std::int64_t step) override { observer_->stepped(step); }
    void iterationBegan(NodeId loop) override { observer_->iterationBegan(loop); }
    RunTrace* traceOfIteration(NodeId loop, RunTrace* usual) override {
        return observer_->traceOfIteration(loop, usual);
    }
    void iterationEnded(NodeId loop, const Context& body) override { observer_->iterationEnded(loop, body); }

    void computed(NodeId node, std::span<const ObservedValue> results) override {
        const auto original = results.empty() ? originals_.end() : originals_.find(results[0].value);
        if (original == originals_.end())
            return observer_->computed(node, results);
        const ObservedValue renamed{original->second, results[0].view, results[0].layout};
        observer_->computed(renamed.value.node, {&renamed, 1});
    }

private:
    RunObserver* observer_;
    const std::map<Value, Value>& originals_;
};

} // namespace

Session::Session(Graph graph, const SessionOptions& options)
    : settings_(options.settings),
      sharesProgram_(options.sharesProgram),
      planCacheBytes_(options.planCacheBytes),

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
    if (options.keepsSizesOpen || haveMixedTypes(feed_.samples))
        reopenSizes(graph, *open, options.inputs);
    try {
        compiler_ = std::make_unique<Compiler>(std::move(graph), std::move(names), options);
    } catch (const Error& error) {
        if (!feed_.assumedDims.empty() && isValidWhileOpen(*open))
            rethrowNamingDims(error, feed_.assumedDims);
        throw;
    }
    open.reset(); // This copy would keep the original weights in memory after they are packed.
    namingAssumedLengths([this] { setPhase(settings_.phase); });
    compiled_.at(settings_.phase).compiled.compileNs = clock.elapsedNs();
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
    if (known != compiled_.end() &&
        (phase != Phase::Inference || known->second.compiled.statisticUpdates == training_->updates))
        return;
    // The old program lives until the new one is bound, so that its primitives are still in the cache.
    const Stopwatch clock;
    PhaseState state{compiler_->compile(settings_, training_)};
    state.context = std::make_unique<Context>(state.compiled.program, planCacheBytes_);
    if (!sharesProgram_)
        state.context->adoptWeights(state.compiled.program->takeWeights());
    for (const auto& [id, tensor] : feed_.samples.front())
        state.context->setInput(id, ValueRef::to(tensor));
    state.context->prepare();
    state.compiled.compileNs = clock.elapsedNs();
    compiled_.insert_or_assign(phase, std::move(state));
}

bool Session::accepts(const InputValues& inputs) const {
    const Program& program = context().program();
    std::vector<ValueRef> values;
    for (const NodeId id : program.inputs())
        values.push_back(inputs.contains(id) ? ValueRef::to(inputs.at(id)) : ValueRef());
    return !program.inputTypes().findMisfit(values);
}

void Session::run(std::size_t sample, RunTrace* trace) {
    latestSample_ = sample % feed_.samples.size();
    namingAssumedLengths([&] { run(feed_.samples[latestSample_], trace); });
}

void Session::run(const InputValues& inputs, RunTrace* trace) {
    setPhase(settings_.phase); // Another session may have changed the statistics.
    cpu::useThreads(settings_.threads);
    Context& context = *current().context;
    for (const auto& [id, tensor] : inputs)
        context.setInput(id, ValueRef::to(tensor));
    if (trace)
        trace->clear();
    context.run(trace);
}

void Session::inspect(std::size_t sample, RunTrace* trace, RunObserver* observer) {
    latestSample_ = sample % feed_.samples.size();
    runFrozen(feed_.samples[latestSample_], std::uint64_t{sample} << 32U, trace, observer);
}

void Session::inspect(const InputValues& inputs, RunObserver& observer, RunTrace* trace) {
    runFrozen(inputs, 0, trace, &observer);
}

void Session::runFrozen(const InputValues& inputs, std::uint64_t draws, RunTrace* trace,
                        RunObserver* observer) {
    struct Freeze {
        TrainingState& state;
        Context::Shared& context;
        std::uint64_t draws;
        ~Freeze() {
            state.isFrozen = false;
            state.draws = draws;
            context.observer = nullptr;
        }
    };
    setPhase(settings_.phase); // This comes first, since it may replace the program.
    RenamingObserver renaming(observer, current().compiled.originals);
    const Freeze freeze{*training_, context().shared(), std::exchange(training_->draws, draws)};
    training_->isFrozen = true;
    freeze.context.observer = observer ? &renaming : nullptr;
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
            current().compiled.compileNs,
            0,
            0,
            memory(),
            isFast ? settings_.optimisations.namesOfThoseOff() : Texts(),
            std::string(nameOf(precision)),
            precision == Precision::Bf16 && !cpu::precisionSupport().hasBf16Instructions};
}

std::optional<Tensor> Session::findOutput(std::size_t index) const {
    const ValueRef value = context().findOutput(outputs().at(index).node);
    return value ? std::optional(value.toTensor()) : std::nullopt;
}

Tensor Session::output(std::size_t index) const {
    return context().output(outputs().at(index).node).toTensor();
}

} // namespace ty
