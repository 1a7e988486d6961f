#include "engine/debug/run_walker.h"

#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"

#include <algorithm>
#include <utility>

namespace ty {

void RunWalker::run(std::int64_t sample, const Visitor& visitor) {
    visitor_ = &visitor;
    session_.inspect(sample, &trace_, this);
}

void RunWalker::iterationBegan(NodeId loop) { begunIterations_.push_back(loop); }

void RunWalker::stepped(std::int64_t step) {
    if (unit_ == StepUnit::Primitive)
        offer({{unit_, false, ++forwardVisits_}, session_.steps()[step].nodes, step});
}

void RunWalker::computed(NodeId node, std::span<const ObservedValue> results) {
    if (graph_.contains(node)) {
        offer({{unit_, false, ++forwardVisits_}, {node}, std::nullopt, results});
        return;
    }
    const auto marked = session_.gradientTrail().find(node);
    if (marked == session_.gradientTrail().end() || !graph_.contains(marked->second.node))
        return;
    const GradientMark& mark = marked->second;
    if (!latestGradient_ || latestGradient_->node != mark.node || latestGradient_->kind != mark.kind)
        ++backwardVisits_;
    latestGradient_ = mark;
    offer({{unit_, true, backwardVisits_}, {mark.node}, std::nullopt, results, &mark});
}

void RunWalker::offer(const Visit& visit) {
    if (!(*visitor_)(visit))
        throw RunInterrupted();
    for (const NodeId loop : std::exchange(begunIterations_, {})) {
        ++progress_.iterations[loop];
        for (const NodeId inner : graph_.descendantsOf(loop))
            progress_.done.erase(inner);
    }
    const StepInfo* step = visit.step ? &session_.steps()[*visit.step] : nullptr;
    if (!visit.gradient && !(step && (step->isReorder() || step->isBackward())))
        progress_.done.insert(visit.nodes.begin(), visit.nodes.end());
    branches_.insert(branches_.end(), trace_.branches.begin() + std::ssize(branches_), trace_.branches.end());
}

RunProgress RunWalker::progress() const {
    RunProgress progress = progress_;
    addSteplessNodes(progress);
    return progress;
}

/// Marks the nodes that have no step of their own as done: a reshape or a folded constant as soon as its
/// inputs are done, and a Module as soon as the run has entered it.
void RunWalker::addSteplessNodes(RunProgress& progress) const {
    std::set<NodeId> working;
    for (const StepInfo& step : session_.steps()) {
        if (!step.isReorder() && !step.isBackward())
            working.insert(step.nodes.begin(), step.nodes.end());
    }
    const auto isDone = [&](Value value) { return progress.done.contains(session_.observedAs(value).node); };
    for (const NodeId id : topologicalOrder(graph_)) {
        const Node& node = graph_.node(id);
        const NodeId loop = loopAround(graph_, id);
        if (working.contains(id) || (loop != topLevel && !progress.iterations.contains(loop)))
            continue;
        std::vector<Value> needed = node.wires();
        if (const Value* outer = node.is(own::bodyInput)
                                     ? graph_.node(node.parent).wire(inputRefOf(graph_, node).port)
                                     : nullptr)
            needed.push_back(*outer);
        if (node.is(own::module)) {
            const std::vector<NodeId> children = graph_.childrenOf(id);
            if (std::ranges::any_of(children, [&](NodeId child) { return progress.done.contains(child); }))
                progress.done.insert(id);
        } else if (unit_ == StepUnit::Primitive && std::ranges::all_of(needed, isDone)) {
            progress.done.insert(id);
        }
    }
}

} // namespace ty
