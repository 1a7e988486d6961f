#include "widgets/run/live_results.h"

#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "engine/ir/bypass.h"

#include <algorithm>

namespace ty::ui {

namespace {

/// Propagates the dead values of one run through the document's graph.
class DeadTracker {
public:
    DeadTracker(const Graph& graph, const RunTrace& path, LiveResults& results)
        : graph_(graph), path_(path), results_(results) {}

    void visit(const Node& node) {
        const bool skipped = isSkipped(node);
        if (skipped)
            results_.skippedNodes.insert(node.id);
        for (int port = 0; port < node.outputCount(); ++port) {
            if (skipped || isLeftDead(node, port))
                results_.deadValues.insert({node.id, port});
        }
    }

private:
    bool readsDead(const Node& node, int port) const {
        return node.wire(port) && results_.deadValues.contains(*node.wire(port));
    }

    bool isSkipped(const Node& node) const {
        for (NodeId id = node.parent; id != topLevel; id = graph_.node(id).parent) {
            const Node& around = graph_.node(id);
            const auto iterations = std::ranges::find(path_.loops, id, &LoopCount::node);
            if (readsDead(around, gatePort) ||
                (around.is(own::loop) &&
                 (iterations == path_.loops.end() ? hasDeadInput(around) : iterations->iterations == 0)))
                return true;
        }
        if (node.is(own::bodyInput))
            return readsDead(graph_.node(node.parent), inputRefOf(graph_, node).port);
        return hasDeadInput(node);
    }

    bool hasDeadInput(const Node& node) const {
        const auto dead =
            std::ranges::count_if(node.wiredPorts(), [&](int port) { return readsDead(node, port); });
        const auto present = node.inputCount() - std::ranges::count(node.inputs, Source());
        const bool needsOnlyOne = node.is(own::merge) || node.is(own::module);
        return readsDead(node, gatePort) || (dead > 0 && (!needsOnlyOne || dead == present));
    }

    bool isLeftDead(const Node& node, int port) const {
        if (const Node* inner = node.is(own::module) ? bodyOutputOf(graph_, {node.id, port}) : nullptr)
            return results_.skippedNodes.contains(inner->id);
        bool hasRun = false;
        for (const Branch& branch :
             node.is(own::switchNode) ? std::span(path_.branches) : std::span<const Branch>()) {
            if (branch.node == node.id && branch.port == port && branch.count > 0)
                return false;
            hasRun = hasRun || branch.node == node.id;
        }
        return hasRun;
    }

    const Graph& graph_;
    const RunTrace& path_;
    LiveResults& results_;
};

} // namespace

void LiveResults::setProfile(Profile latest, const Graph& graph, const std::optional<Ceilings>& ceilings) {
    profile = std::move(latest);
    timings = timingsByNode(profile, graph, ceilings);
}

void LiveResults::setCapture(Capture latest, const Graph& graph, const Analysis& analysis) {
    skippedNodes.clear();
    deadValues.clear();
    DeadTracker tracker(graph, latest.path, *this);
    for (const NodeId id : analysis.order)
        tracker.visit(graph.node(id));
    skippedNodes.merge(nodesCutOffByBypasses(graph));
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
        for (const OutputSummary& output : capture->outputs) {
            if (!output.problem.empty())
                addError(output.node, output.problem);
            if (output.nans > 0)
                all.push_back({Severity::Warning, output.node, std::nullopt,
                               std::format("it holds {} NaN. Break on NaN finds the node that made the first",
                                           formatCount(output.nans))});
        }
    }
    for (const Answer& answer : capture ? std::span(capture->answers) : std::span<const Answer>()) {
        if (!answer.problem.empty())
            all.push_back({Severity::Warning, answer.output, std::nullopt, answer.problem});
    }
    std::ranges::stable_sort(all, std::greater(), &Diagnostic::severity);
    return all;
}

} // namespace ty::ui
