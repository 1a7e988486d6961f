#include "app/commands/remote_model.h"

#include "app/commands/terminal.h"
#include "engine/core/stopwatch.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"

namespace ty::app {

RemoteModel::RemoteModel(Graph graph, const ModelArguments& arguments)
    : worker_({arguments.host, arguments.instructionSet}), settings_{arguments.settings} {
    const InputChoices choices = choicesWithFiles(graph, arguments);
    const Feed feed = makeFeed(graph, builtinOperators(), choices);
    printAssumptions(assumptions_ = feed.assumptions);
    for (const auto& [id, tensor] : feed.samples[0]) {
        const std::string name = interfaceName(graph.node(id));
        if (!choices.tensors.contains(name) && !choices.pictures.contains(name))
            continue;
        if (tensor.type().isTable())
            fail("{}: a table cannot be given to another machine", name);
        storePreparedSamples(graph, id, tensor);
    }

    // A worker runs every valid node, so the nodes that the results do not need are removed here.
    std::vector<NodeId> roots;
    for (const Node* output : graph.nodesOf(own::output)) {
        results_.emplace_back(interfaceName(*output), TensorRef{output->source(0)});
        roots.push_back(output->id);
    }
    for (const TensorRef& tensorRef : appendedTensors(graph, arguments)) {
        const Value value = std::get<Value>(tensorRef.source);
        results_.emplace_back(nameOfValue(graph, value), tensorRef);
        roots.push_back(value.node);
    }
    if (roots.empty())
        fail("the model has no output");
    keepOnly(graph, neededBy(graph, roots));
    requireNoErrors(graph, analyze(graph, builtinOperators()));
    unsent_ = std::move(graph);
}

LiveReply RemoteModel::ask(LiveRequest request) {
    request.graph = std::exchange(unsent_, std::nullopt);
    request.settings = settings_;
    auto reply = worker_.ask<LiveReply>(std::move(request));
    if (!reply.error.empty())
        fail("{}", reply.error);
    plan_ = reply.plan.value_or(plan_);
    return reply;
}

std::vector<std::pair<std::string, Tensor>> RemoteModel::run() {
    CaptureRequest wanted;
    for (const TensorRef& tensorRef : results_ | std::views::values)
        wanted.watches.push_back({0, tensorRef});
    const LiveReply reply = ask({.fetch = wanted});
    std::vector<std::pair<std::string, Tensor>> values;
    for (const std::string& name : results_ | std::views::keys) {
        const std::optional<Tensor>& value = reply.fetched.at(values.size());
        if (!value)
            fail("{}: it got no value in this run", name);
        values.emplace_back(name, *value);
    }
    return values;
}

void RemoteModel::profile(std::int64_t runs, double seconds, bool wantsCeilings, Recording& recording) {
    constexpr std::int64_t sliceNs = 200'000'000;
    constexpr std::int64_t mostRunsPerSlice = 10'000;
    const LiveReply warmUp =
        ask({.maxRuns = mostRunsPerSlice, .budgetNs = sliceNs, .capture = CaptureRequest()});
    for (const OutputSummary& output : warmUp.capture.value_or(Capture()).outputs) {
        if (!output.problem.empty())
            fail("{}", output.problem);
    }
    Recorder recorder(1 << 20);
    const Stopwatch clock;
    for (std::int64_t made = 0;;) {
        const bool goesOn =
            runs > 0 ? made < 2 * runs : made == 0 || static_cast<double>(clock.elapsedNs()) < seconds * 1e9;
        if (!goesOn && made % 2 == 0)
            break; // There are as many runs with timers as without.
        const Samples samples = ask({.maxRuns = !goesOn    ? 1
                                                : runs > 0 ? std::min(2 * runs - made, mostRunsPerSlice)
                                                           : mostRunsPerSlice,
                                     .budgetNs = sliceNs})
                                    .samples;
        if (samples.size() == 0)
            fail("the model has nothing to run");
        made += samples.size();
        recorder.add(samples);
    }
    if (wantsCeilings)
        recording.ceilings = ask({.measuresCeilings = true}).ceilings;
    recording.path = warmUp.capture.value_or(Capture()).path;
    recording.profile = recorder.profile(plan_.steps);
    recording.plan = {
        .assumptions = assumptions_, .sampleCount = plan_.sampleCount, .conditions = plan_.conditions};
}

} // namespace ty::app
