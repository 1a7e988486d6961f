// The rules about steps that a rewrite of the graph can speed up or remove.

#include "engine/ops/builtin.h"
#include "engine/study/advice/rewrites.h"
#include "engine/study/advice/rules.h"

#include <algorithm>

namespace ty::advising {
namespace {

std::string whySlow(const Node& node, const StepInfo& step) {
    if (step.element != "f32")
        return std::format("It gives {}, and the fast kernels are for f32.", step.element);
    const auto* dilations = attributeOf<Integers>(node, "dilations");
    if (builtinOperators().traitsOf(node).pool != PoolKind::None && dilations &&
        std::ranges::any_of(*dilations, [](std::int64_t gap) { return gap > 1; }))
        return "oneDNN's pooling does not mean what ONNX's does when it is dilated.";
    if (const auto* size = attributeOf<std::int64_t>(node, "size"); node.is("LRN") && size && *size % 2 == 0)
        return "With an even size, oneDNN would sum one channel fewer than ONNX does. An odd size runs on "
               "it.";
    return step.isReference()
               ? "oneDNN has no generated code for these shapes and layouts."
               : "Neither oneDNN nor Tensoryard has a vector kernel for it with these settings.";
}

std::string slowKernelTitle(const Findings& findings, const Steps& steps) {
    std::set<std::string> ops;
    for (const StepProfile* step : steps)
        ops.insert(findings.leaderOf(*step).op);
    return ops.size() == 1 ? *ops.begin() + " runs on an unoptimised kernel"
                           : std::format("{} in {} run on unoptimised kernels",
                                         formatCount(std::ssize(steps), "step"), steps.front()->info.element);
}

Advice chargedWith(const Findings& findings, Advice advice, const Steps& steps) {
    for (const StepProfile* step : steps)
        findings.charge(advice, *step);
    return advice;
}

/// The nodes outside this step that read the value.
std::set<NodeId> otherReadersOf(const Findings& findings, Value value, const StepInfo& step) {
    std::set<NodeId> others;
    for (const InputRef& reader : findings.editor().readersOf(value)) {
        if (std::ranges::count(step.nodes, reader.node) == 0)
            others.insert(reader.node);
    }
    return others;
}

void adviseOnBlockedFusion(Findings& findings, const StepProfile& step, const Node& layer,
                           const std::set<NodeId>& others) {
    const Graph& graph = findings.graph();
    const Node& node = findings.leaderOf(step);
    const std::string names = join(others, " and ", [&](NodeId id) { return graph.node(id).name; });
    Advice advice{.rule = "blocked-fusion",
                  .title = std::format("A second reader keeps {} out of its layer", node.op),
                  .reason = std::format(
                      "{} cannot be fused into {}. {} reads that result too, so it must be written to "
                      "memory and read again.",
                      node.name, layer.name, names),
                  .suggestion = std::format(
                      "Wire {} to the result of {} instead, and then fine-tune the model.", names, node.name),
                  .atStakeNs = findings.timeOf(step),
                  .nodes = {layer.id, node.id}};
    if (std::ranges::all_of(others, [&](NodeId id) { return graph.node(id).is(own::output); })) {
        advice.remedy = {"Remove the output " + names,
                         RemedyReach::Model,
                         [others](Graph& edited, RunSettings&) { edited.remove(others); },
                         {others.begin(), others.end()}};
        return findings.add(advice);
    }
    const bool isLayerQuicker = std::ranges::any_of(findings.steps(), [&](const StepProfile* other) {
        return other->info.nodes.front() == layer.id && !other->info.isReorder() &&
               findings.timeOf(*other) < advice.atStakeNs;
    });
    if (isLayerQuicker)
        findings.add(advice, {&step}, {repeatLayer, poolFirst, scaleAndShift});
    else
        findings.add(advice, {&step}, {poolFirst, scaleAndShift});
}

bool waitsForMemory(const StepInfo& info) {
    constexpr std::int64_t leastUncachedBytes = 1 << 20;
    return info.bytes >= leastUncachedBytes && info.flops <= static_cast<double>(info.bytes) &&
           info.impl != builtInImpl && !info.isReorder() && !info.isPortable();
}

} // namespace

void findSlowKernels(Findings& findings) {
    if (findings.settings().backend == BackendKind::Reference)
        return;
    std::map<std::pair<std::string, std::string>, Steps> byCause;
    for (const StepProfile* step : findings.steps()) {
        const Node& node = findings.leaderOf(*step);
        // Where the element type is the cause, one remedy serves every operator.
        if (const StepInfo& info = step->info; info.isPortable() || info.isReference())
            byCause[{info.element == "f32" ? node.op : "", whySlow(node, info)}].push_back(step);
    }
    for (const auto& [cause, steps] : byCause) {
        const Advice advice{.rule = "slow-kernel",
                            .title = slowKernelTitle(findings, steps),
                            .reason = cause.second,
                            .suggestion =
                                "Move it to where the tensor is smaller, or replace it with layers, "
                                "pooling, sums and the usual activations, in f32."};
        findings.add(chargedWith(findings, advice, steps), steps,
                     {padInConvolution, ignoreAbsentPadding, spellOutReduction, addSlices, computeInF32,
                      useOddWindow});
    }
}

void findReorders(Findings& findings) {
    std::map<std::string, Steps> byReader;
    for (const StepProfile* step : findings.steps()) {
        if (step->info.isReorder())
            byReader[findings.leaderOf(*step).op].push_back(step);
    }
    for (const auto& [op, steps] : byReader) {
        const Advice advice{
            .rule = "reorders",
            .title = "Layouts are changed for " + op,
            .reason =
                std::format("{} needs a copy from {}, which computes nothing. Convolutions, pooling and "
                            "norms keep the channels last; most other nodes want them in ONNX's order.",
                            findings.leaderOf(*steps.front()).name, steps.front()->info.layouts),
            .suggestion =
                "Keep the nodes that want one order together, and change the order where the tensor "
                "is smallest."};
        findings.add(
            chargedWith(findings, advice, steps), steps,
            {flattenChannelsLast, runChannelsLast, spellOutReduction, addSlices, outputChannelsLast});
    }
}

void findBlockedFusions(Findings& findings) {
    for (const StepProfile* step : findings.steps()) {
        if (step->info.kind != "eltwise" && step->info.kind != "batch_normalization")
            continue;
        const std::optional<Value> input = findings.editor().sourceOf(findings.leaderOf(*step), 0);
        if (!input)
            continue;
        const Node& layer = findings.graph().node(input->node);
        const std::set<NodeId> others = otherReadersOf(findings, *input, step->info);
        if (builtinOperators().traitsOf(layer).hasLowPrecisionForm() && !others.empty())
            adviseOnBlockedFusion(findings, *step, layer, others);
    }
}

void findMemoryBoundChains(Findings& findings) {
    Advice advice{.rule = "memory-bound",
                  .suggestion = "Use a smaller input or batch, so that these tensors fit the cache, or have "
                                "fewer channels where the picture is large."};
    Steps chained;
    for (const StepProfile* step : findings.steps()) {
        const auto source = std::ranges::find_if(step->info.sources, [&](const StepSource& candidate) {
            return waitsForMemory(findings.stepOf(candidate).info);
        });
        if (!waitsForMemory(step->info) || source == step->info.sources.end())
            continue;
        const StepProfile& earlier = findings.stepOf(*source);
        if (chained.empty())
            advice.reason =
                std::format("{} is followed by {}. Each makes a pass over a tensor that is too "
                            "large for a core's cache, and does little with it. Right after a "
                            "convolution or a product, an activation or a batch norm needs no pass.",
                            earlier.info.title(), step->info.title());
        findings.charge(advice, *step);
        if (std::ranges::count(chained, &earlier) == 0)
            chained.push_back(&earlier);
        chained.push_back(step);
    }
    advice.title = formatCount(std::ssize(advice.nodes), "step") + " in chains that wait for memory";
    findings.add(advice, chained, {moveUpToLayer, poolFirst, padInConvolution, addSlices, scaleAndShift});
}

} // namespace ty::advising
