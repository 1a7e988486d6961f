#include "widgets/model/live_results.h"

#include <algorithm>

namespace ty::ui {

void LiveResults::setProfile(Profile latest) {
    profile = std::move(latest);
    timings.clear();
    for (const auto& [info, time, share] : profile.steps) {
        for (const NodeId id : info.nodes) {
            NodeTiming& timing = timings[id];
            timing.hasRun = timing.hasRun || time.count > 0;
            if (info.nodes.size() > 1)
                timing.primitive = info.nodes;
        }
        NodeTiming& leader = timings[info.nodes.front()];
        leader.leads = true;
        leader.medianNs += time.medianNs;
        leader.share += share;
        leader.reorders += info.kind == "reorder" ? 1 : 0;
    }
}

void LiveResults::setCapture(Capture latest, const Graph& graph, const Analysis& analysis) {
    skippedNodes.clear();
    deadValues.clear();
    for (const Branch& branch : latest.path.branches)
        deadValues.insert({branch.node, 1 - branch.port});
    for (const NodeId id : analysis.order) {
        const Node& node = graph.node(id);
        const auto dead =
            std::ranges::count_if(node.wires(), [this](Value value) { return deadValues.contains(value); });
        const auto present = node.inputCount() - std::ranges::count(node.inputs, Source());
        if (dead == 0 || (node.is("Merge") && dead < present))
            continue;
        skippedNodes.insert(id);
        for (int port = 0; port < node.outputCount(); ++port)
            deadValues.insert({id, port});
    }
    capture = std::move(latest);
}

std::vector<Diagnostic> LiveResults::problems(const Graph& graph, const Analysis& analysis) const {
    std::vector<Diagnostic> all = analysis.diagnostics;
    if (plan) {
        std::ranges::copy_if(plan->diagnostics, std::back_inserter(all), [&](const Diagnostic& diagnostic) {
            return diagnostic.severity == Severity::Error && graph.contains(diagnostic.node) &&
                   analysis.of(diagnostic.node).canRun();
        });
    }
    const auto addError = [&](NodeId id, std::string message) {
        if (const std::string prefix = graph.contains(id) ? graph.node(id).name + ": " : "";
            message.starts_with(prefix))
            message.erase(0, prefix.size());
        all.push_back({Severity::Error, id, std::nullopt, std::move(message)});
    };
    if (!error.empty())
        addError(blamed.value_or(NodeId{}), error);
    if (capture) {
        for (const OutputGlance& output : capture->outputs) {
            if (!output.problem.empty())
                addError(output.node, output.problem);
        }
    }
    std::ranges::stable_sort(all, std::greater(), &Diagnostic::severity);
    return all;
}

} // namespace ty::ui
