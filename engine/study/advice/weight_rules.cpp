// The rules whose remedy changes weights.

#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/prune/narrowing.h"
#include "engine/study/advice/rules.h"

#include <cmath>

namespace ty::advising {
namespace {

bool isDenormal(float value) { return std::fpclassify(value) == FP_SUBNORMAL; }

/// Samples a few thousand weights, which is enough to find denormals if they are common enough to matter.
bool hasDenormals(const Tensor& weights) {
    if (weights.element() != ElementType::F32)
        return false;
    const std::span<const float> values = weights.values<float>();
    for (std::size_t at = 0; at < values.size(); at += values.size() / 4093 + 1) {
        if (isDenormal(values[at]))
            return true;
    }
    return false;
}

void flushDenormals(Graph& graph, const std::set<std::string>& names) {
    for (const std::string& name : names) {
        if (!graph.weights().contains(name))
            continue;
        const Tensor old = graph.weights().at(name).tensor;
        const auto flushed = [values = old.values<float>()](std::int64_t at) {
            return isDenormal(values[at]) ? 0 : values[at];
        };
        setWeightValues(graph, name, Tensor::generate(ElementType::F32, old.extents(), flushed));
    }
}

/// Makes narrowing the advice's remedy, or says why the layer cannot be narrowed.
void offerNarrowing(Advice& advice, Graph graph, NodeId layer, std::int64_t filters) {
    try {
        narrowLayer(graph, builtinOperators(), layer, filters);
    } catch (const Error& error) {
        advice.reason += std::format(" It cannot be narrowed: {}", error.what());
        return;
    }
    advice.remedy = {
        std::format("Keep the {} most important filters", filters),
        RemedyReach::Retraining,
        [=](Graph& edited, RunSettings&) { narrowLayer(edited, builtinOperators(), layer, filters); },
        {layer}};
}

} // namespace

void findWastedLanes(Findings& findings) {
    constexpr std::int64_t lanes = 16;
    for (const StepProfile* step : findings.steps()) {
        const Node& node = findings.leaderOf(*step);
        const Tensor* weights = node.is("Conv") && step->info.kind == "convolution"
                                    ? findings.graph().boundTensor(node, 1)
                                    : nullptr;
        const auto* groups = attributeOf<std::int64_t>(node, "group");
        const std::int64_t filters = weights ? weights->extents()[0] : 0;
        if (filters < lanes || filters % lanes == 0 || (groups && *groups > 1))
            continue;
        const std::int64_t fewer = filters / lanes * lanes;
        Advice advice{
            .rule = "vector-lanes",
            .title = std::format("{} has {} filters", node.name, filters),
            .reason = std::format("Kernels work on {} at a time, so {} take about as long as {}. {} would "
                                  "save a whole vector.",
                                  lanes, filters, fewer + lanes, fewer),
            .suggestion = std::format("When you next design it, choose a multiple of {}, or give the layer "
                                      "fewer inputs.",
                                      lanes),
            .atStakeNs = findings.timeOf(*step) * lanes / static_cast<double>(fewer + lanes),
            .nodes = {node.id}};
        if (findings.matters(advice))
            offerNarrowing(advice, findings.graph(), node.id, fewer);
        findings.add(advice);
    }
}

void findDenormals(Findings& findings) {
    Advice advice{.rule = "denormals",
                  .reason = "They are below 1e-38 and count for nothing, but many CPUs take a hundred times "
                            "longer to multiply them.",
                  .suggestion = "Set them to zero before the model runs on a CPU that is slow with them."};
    std::set<std::string> names;
    for (const StepProfile* step : findings.steps()) {
        const Node& node = findings.leaderOf(*step);
        const Tensor* weights = findings.graph().boundTensor(node, 1);
        // The native kernels treat denormals as zero.
        if (step->info.isReorder() || step->info.impl.starts_with("own:") || !weights ||
            !hasDenormals(*weights))
            continue;
        names.insert(*node.boundWeight(1));
        findings.charge(advice, *step);
    }
    advice.title = "Denormal numbers in " + formatCount(std::ssize(names), "weight");
    advice.remedy = {"Set them to zero", RemedyReach::Model,
                     [names](Graph& graph, RunSettings&) { flushDenormals(graph, names); }};
    findings.add(advice);
}

} // namespace ty::advising
