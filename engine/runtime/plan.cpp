#include "engine/runtime/plan.h"

#include "engine/runtime/segment_builder.h"

#include <algorithm>
#include <utility>

namespace ty {
namespace {

constexpr std::size_t maxCachedOutcomes = 8;

} // namespace

Plan::Plan(Graph graph, std::shared_ptr<PlanContext> context, NodeId loop)
    : context_(std::move(context)),
      loop_(loop),
      root_(compile({std::move(graph), {}}, 0)),
      path_{root_.get()} {}

std::unique_ptr<Plan::Stage> Plan::compile(Continuation continuation, std::size_t depth) {
    ++context_->compiledSegments;
    const Analysis analysis = analyze(continuation.graph, context_->registry);
    requireNoErrors(continuation.graph, analysis);
    auto stage = std::make_unique<Stage>();
    stage->deadOutputs = std::move(continuation.deadOutputs);
    stage->cut = cutStaticHead(continuation.graph, analysis, context_->registry);

    // A segment that is dropped and compiled again gets its old indices back, so the list stays short.
    std::size_t position = 0;
    const auto registrar = [&](StepInfo info) {
        for (const NodeId id : info.nodes)
            info.nodeNames.push_back(context_->names.at(id));
        const auto [entry, isNew] =
            context_->stepIndices.try_emplace({loop_, depth, position++, info}, std::ssize(context_->steps));
        if (isNew)
            context_->steps.push_back(std::move(info));
        return entry->second;
    };
    continuation.graph = {}; // So that the builder alone holds the head's weights.
    stage->segment = SegmentBuilder::build(std::exchange(stage->cut.head, {}), context_, registrar);
    return stage;
}

void Plan::setInput(NodeId input, const std::byte* data) {
    if (root_->segment->hasInput(input))
        root_->segment->setInput(input, data);
}

void Plan::run(RunTrace* trace) {
    path_.resize(1);
    root_->segment->run(trace);
    while (path_.back()->cut.rest.size() > 0) {
        Stage& stage = *path_.back();
        std::string outcome = outcomeOf(stage.cut.crossings, *stage.segment);
        const auto cached =
            std::ranges::find_if(stage.next, [&](const auto& entry) { return entry.first == outcome; });
        if (cached != stage.next.end()) {
            stage.next.splice(stage.next.begin(), stage.next, cached);
        } else {
            stage.next.emplace_front(std::move(outcome),
                                     compile(continueAfter(stage.cut, *stage.segment), path_.size()));
            stage.next.resize(std::min(stage.next.size(), maxCachedOutcomes));
        }
        path_.push_back(stage.next.front().second.get());
        Segment& following = *path_.back()->segment;
        for (const Crossing& crossing : stage.cut.crossings) {
            if (following.hasInput(crossing.entry))
                following.setInput(crossing.entry, stage.segment->output(crossing.exit)->data);
        }
        following.run(trace);
    }
}

const TensorView* Plan::findOutput(NodeId output) const {
    const auto holder =
        std::ranges::find_if(path_, [&](const Stage* stage) { return stage->segment->hasOutput(output); });
    return holder == path_.end() ? nullptr : (*holder)->segment->output(output);
}

const TensorView& Plan::output(NodeId output) const {
    if (const TensorView* view = findOutput(output))
        return *view;
    for (const Stage* stage : path_) {
        const auto pruned = stage->deadOutputs.find(output);
        if (pruned != stage->deadOutputs.end() || stage->segment->hasOutput(output)) {
            fail("{}: this output got no value, because {} did not take the branch that leads to it",
                 context_->names.at(output),
                 pruned != stage->deadOutputs.end() ? pruned->second
                                                    : stage->segment->switchBehindDead(output));
        }
    }
    throw std::logic_error("the plan has no such output");
}

Route Plan::route() const {
    Route route;
    for (const Stage* stage : path_)
        stage->segment->extend(route);
    return route;
}

PlanMemory Plan::memory() const {
    PlanMemory memory;
    for (std::vector<const Stage*> stages{root_.get()}; !stages.empty();) {
        const Stage& stage = *stages.back();
        stages.pop_back();
        memory += stage.segment->memory();
        for (const auto& [outcome, following] : stage.next)
            stages.push_back(following.get());
    }
    return memory;
}

} // namespace ty
