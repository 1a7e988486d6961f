#include "engine/session/session.h"

#include "engine/core/stopwatch.h"
#include "engine/core/text.h"
#include "engine/ir/dump.h"
#include "engine/ir/topology.h"
#include "engine/onednn/backend.h"
#include "engine/ops/builtin.h"
#include "engine/passes/passes.h"

#include <algorithm>
#include <fstream>
#include <omp.h>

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

std::string nameOfValue(const Graph& graph, Value value) {
    const std::string& imported = graph.node(value.node).outputs.at(value.port);
    return imported.empty() ? describe(graph, value) : imported;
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

Value findValue(const Graph& graph, const std::string& name) {
    for (const Node& node : graph.nodes()) {
        for (int port = 0; port < node.outputCount(); ++port) {
            if (nameOfValue(graph, {node.id, port}) == name)
                return {node.id, port};
        }
    }
    const Node* node = graph.findNode(name);
    if (!node)
        fail("the model has no value or node named '{}'", name);
    if (node->is("Switch"))
        fail("'{0}' is a Switch; name its port as {0}:0 (false) or {0}:1 (true)", name);
    if (node->outputs.empty() && !node->wire(0))
        fail("'{}' gives no value", name);
    return node->outputs.empty() ? *node->wire(0) : Value{node->id, 0};
}

Session::Session(Graph graph, const SessionOptions& options)
    : backendKind_(options.settings.backend),
      threads_(options.settings.threads > 0 ? options.settings.threads : availableThreads()) {
    const Registry& registry = builtinOperators();
    for (const Value& tap : options.taps) {
        const std::string name = nameOfValue(graph, tap);
        graph.add({.name = name,
                   .op = "Output",
                   .domain = std::string(ownDomain),
                   .attributes = {{"name", name}},
                   .inputs = {tap}});
    }
    feed_ = makeFeed(graph, registry, options.inputs);

    const Stopwatch clock;
    if (!options.asFarAsValid) {
        std::vector<NodeId> outputs;
        std::ranges::transform(graph.nodesOf("Output"), std::back_inserter(outputs), &Node::id);
        if (outputs.empty())
            fail("the model has no output");
        keepOnly(graph, upstreamOf(graph, outputs));
    }
    const Analysis analysis = analyze(graph, registry);
    diagnostics_ = analysis.diagnostics;
    if (options.asFarAsValid)
        keepOnly(graph, runnableNodes(analysis));
    else
        requireNoErrors(graph, analysis);

    std::map<NodeId, std::string> names;
    for (const Node& node : graph.nodes())
        names[node.id] = node.name;
    for (const Node* output : graph.nodesOf("Output"))
        outputs_.push_back({output->id, interfaceName(*output)});

    // oneDNN specialises primitives to the thread count, so it is set before any is made.
    omp_set_num_threads(threads_);
    std::shared_ptr<Backend> backend;
    if (backendKind_ == BackendKind::OneDnn) {
        optimize(graph, registry);
        backend = options.sharedBackend ? options.sharedBackend : onednn::makeBackend();
    }
    plan_ = std::make_unique<Plan>(graph, std::move(names), registry, std::move(backend));
    compileNs_ = clock.elapsedNs();
}

void Session::run(std::size_t sample, RunTrace* trace) { timeRun(sample, trace); }

std::int64_t Session::timeRun(std::size_t sample, RunTrace* trace) {
    omp_set_num_threads(threads_);
    const InputValues& inputs = feed_.samples[sample % feed_.samples.size()];
    // A run that had to compile a segment is repeated. The second finds it in the cache.
    for (;;) {
        const Stopwatch clock;
        if (!plan_->run(inputs, trace))
            return clock.elapsedNs();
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
    trace.steps.reserve(plan_->steps().size());
    trace.branches.reserve(plan_->steps().size());
    const Stopwatch clock;
    while (samples.latenciesNs.empty() ||
           (std::ssize(samples.latenciesNs) < runs && clock.elapsedNs() < budgetNs)) {
        // Were both given the same sample, the second would find its path in the cache and seem faster.
        samples.latenciesNs.push_back(timeRun(nextSample_ + feed_.samples.size() / 2, nullptr));
        samples.timedLatenciesNs.push_back(timeRun(nextSample_++, &trace));
        samples.trace.steps.insert(samples.trace.steps.end(), trace.steps.begin(), trace.steps.end());
        samples.trace.branches.insert(samples.trace.branches.end(), trace.branches.begin(),
                                      trace.branches.end());
    }
    return samples;
}

Samples Session::measureOnce(std::size_t sample) {
    Samples samples;
    run(sample, &samples.trace);
    samples.latenciesNs.push_back(timeRun(sample, nullptr));
    samples.timedLatenciesNs.push_back(timeRun(sample, &samples.trace));
    return samples;
}

ProfileReport Session::profile(std::int64_t runs, double seconds) {
    ProfileReport report{describeMachine(), backendKind_ == BackendKind::OneDnn ? "onednn" : "reference",
                         threads_, compileNs_};
    const Stopwatch warmUpClock;
    report.warmUpRuns = warmUp(profileWarmUpNs);
    report.warmUpNs = warmUpClock.elapsedNs();
    for (const Output& output : outputs_)
        plan_->output(output.node); // A model that leaves an output dead is at fault, however fast.

    constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
    const std::int64_t budgetNs = seconds > 0 ? static_cast<std::int64_t>(seconds * 1e9) : unlimited;
    Recorder recorder(profileWindow);
    const Stopwatch clock;
    for (std::int64_t left = runs > 0 ? runs : unlimited; left > 0;) {
        const Samples samples = measure(left, std::min(profileBurstNs, budgetNs - clock.elapsedNs()));
        recorder.add(samples);
        left = clock.elapsedNs() < budgetNs ? left - std::ssize(samples.latenciesNs) : 0;
    }
    report.profile = recorder.profile(plan_->steps());
    report.peakBytes = plan_->memory().total();
    return report;
}

} // namespace ty
