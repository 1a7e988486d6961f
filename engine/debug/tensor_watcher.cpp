#include "engine/debug/tensor_watcher.h"

#include "engine/debug/thumbnails.h"
#include "engine/ir/bodies.h"

#include <algorithm>
#include <utility>

namespace ty {
namespace {

Graph withoutOutputs(Graph graph) {
    std::set<NodeId> outputs;
    std::ranges::transform(graph.nodesOf(own::output), std::inserter(outputs, outputs.end()), &Node::id);
    graph.remove(outputs);
    return graph;
}

/// Hands values to those who want them, and ends the run when it has the last.
class ValueCollector final : public RunObserver {
public:
    using Take = std::function<void(const Tensor&)>;

    ValueCollector(const Graph& graph, const std::optional<RunProgress>& progress)
        : graph_(graph), progress_(progress) {}

    /// False if a halted run has not reached it.
    bool want(Value value, Take take) {
        if (progress_ && !progress_->done.contains(value.node))
            return false;
        takers_[value].push_back(std::move(take));
        return true;
    }

    bool isSatisfied() const { return takers_.empty(); }

    void iterationBegan(NodeId loop) override { ++iterations_[loop]; }

    void computed(NodeId /*node*/, std::span<const ObservedValue> results) override {
        for (const ObservedValue& result : results) {
            const auto takers = takers_.find(result.value);
            if (takers == takers_.end())
                continue;
            // Without a horizon, each turn of a Loop replaces the one before.
            const NodeId loop = loopAround(graph_, result.value.node);
            if (loop != topLevel && progress_ && iterations_[loop] != progress_->iterations.at(loop))
                continue;
            const Tensor tensor = result.toTensor();
            for (const Take& take : takers->second)
                take(tensor);
            if (loop == topLevel || progress_)
                takers_.erase(takers);
        }
        if (isSatisfied() || isNotYetRun())
            throw RunInterrupted();
    }

private:
    /// A wanted value may be dead, and the Loop that the run has halted in may be endless.
    bool isNotYetRun() const {
        return progress_ && std::ranges::any_of(iterations_, [this](const auto& begun) {
                   const auto limit = progress_->iterations.find(begun.first);
                   return limit != progress_->iterations.end() && begun.second > limit->second;
               });
    }

    const Graph& graph_;
    const std::optional<RunProgress>& progress_;
    std::map<Value, std::vector<Take>> takers_;
    std::map<NodeId, std::int64_t> iterations_;
};

} // namespace

void TensorWatcher::inspect(Capture& capture, const std::optional<RunProgress>& progress) {
    const std::vector<Watch>& watches = capture.request.watches;
    std::erase_if(held_, [&](const Held& held) {
        return std::ranges::count(watches, held.tensorRef, &Watch::tensorRef) == 0;
    });
    update(capture.request, progress);
    for (const Watch& watch : watches) {
        Held& held = heldFor(watch.tensorRef);
        WatchResult& result = capture.watchResults.emplace_back(watch, std::nullopt, held.remark);
        if (held.tensor)
            result.digest = held.tensor->digest(watch.window);
    }
    for (const NodeId id : capture.request.thumbnails) {
        const std::optional<Tensor>& planes = thumbnails_[id];
        if (planes && std::ranges::count(capture.thumbnails, id, &Thumbnail::node) == 0)
            capture.thumbnails.push_back({id, *planes, true});
    }
}

std::vector<std::optional<Tensor>> TensorWatcher::fetch(const CaptureRequest& request,
                                                        const std::optional<RunProgress>& progress) {
    update(request, progress);
    std::vector<std::optional<Tensor>> tensors;
    for (const Watch& watch : request.watches) {
        const Held& held = heldFor(watch.tensorRef);
        tensors.push_back(held.tensor ? std::optional(held.tensor->whole()) : std::nullopt);
    }
    return tensors;
}

TensorWatcher::Held& TensorWatcher::heldFor(const TensorRef& tensorRef) {
    const auto found = std::ranges::find(held_, tensorRef, &Held::tensorRef);
    return found == held_.end() ? held_.emplace_back(tensorRef) : *found;
}

void TensorWatcher::update(const CaptureRequest& request, const std::optional<RunProgress>& progress) {
    const Occasion occasion{request.sample, runs_.options().settings.phase,
                            runs_.options().sharedTraining->updates, progress};
    const bool isAnother = std::exchange(occasion_, occasion) != occasion;
    if (isAnother)
        thumbnails_.clear();
    for (const Watch& watch : request.watches)
        heldFor(watch.tensorRef);
    for (Held& held : held_) {
        const auto* binding =
            held.tensorRef.gradientOf ? nullptr : std::get_if<Binding>(&held.tensorRef.source);
        if (binding && held.tensorRef.existsIn(runs_.graph())) {
            takeWeight(held, *binding);
        } else if (isAnother || !held.isCurrent) {
            held.tensor.reset();
            held.remark.clear();
            held.isCurrent = !held.tensorRef.existsIn(runs_.graph());
        }
    }
    collectValues(request.thumbnails);
    for (Held& held : held_) {
        if (!std::exchange(held.isCurrent, true))
            computeApart(held);
    }
}

void TensorWatcher::takeWeight(Held& held, const Binding& binding) const {
    const Weight& weight = runs_.graph().weights().at(binding.weight);
    Graph alone;
    alone.setWeight(binding.weight, weight);
    runs_.options().sharedTraining->applyTo(alone);
    const Tensor& tensor = alone.weights().at(binding.weight).tensor;
    if (!held.tensor || held.tensor->whole().bytes().data() != tensor.bytes().data())
        held.tensor.emplace(tensor);
    held.isCurrent = true;
}

void TensorWatcher::collectValues(const std::vector<NodeId>& thumbnails) {
    const Graph& graph = runs_.graph();
    const auto isWantedValue = [](const Held& held) { return !held.isCurrent && !held.tensorRef.gradientOf; };
    const auto lacksThumbnail = [&](NodeId id) {
        return !thumbnails_.contains(id) && graph.contains(id) && graph.node(id).outputCount() > 0;
    };
    if (std::ranges::none_of(held_, isWantedValue) && std::ranges::none_of(thumbnails, lacksThumbnail))
        return;
    try {
        Session& session = runs_.forward();
        ValueCollector collector(graph, occasion_.progress);
        for (Held& held : held_) {
            const auto take = [&held](const Tensor& tensor) {
                held.tensor.emplace(tensor);
                held.isCurrent = true;
            };
            if (isWantedValue(held) &&
                !collector.want(session.observedAs(std::get<Value>(held.tensorRef.source)), take)) {
                held.remark = "The run has not got this far. Step on to see it.";
                held.isCurrent = true;
            }
        }
        for (const NodeId id : thumbnails) {
            if (lacksThumbnail(id))
                collector.want(
                    session.observedAs({id, 0}),
                    [&planes = thumbnails_[id]](const Tensor& tensor) { planes = glimpseOf(tensor); });
        }
        if (!collector.isSatisfied())
            session.inspect(occasion_.sample, nullptr, &collector);
    } catch (const Error&) {
        return; // What does not depend on the node that failed can still be computed apart.
    }
    for (Held& held : held_)
        held.isCurrent = held.isCurrent || isWantedValue(held);
}

void TensorWatcher::computeApart(Held& held) const {
    try {
        if (!held.session) {
            SessionOptions options = runs_.options();
            options.asFarAsValid = false; // Only what this tensor needs runs.
            if (held.tensorRef.gradientOf)
                options.gradients = {*held.tensorRef.gradientOf, {held.tensorRef.source}};
            else
                options.taps = {std::get<Value>(held.tensorRef.source)};
            held.session = std::make_unique<Session>(withoutOutputs(runs_.graph()), options);
        }
        held.session->setPhase(occasion_.phase);
        held.session->inspect(occasion_.sample);
        if (const std::optional<Tensor> tensor = held.session->findOutput(0)) {
            held.tensor.emplace(*tensor);
            held.remark = held.session->gradientWarning();
        }
    } catch (const Error& error) {
        held.remark = error.what(); // It concerns only this tensor.
    }
}

} // namespace ty
