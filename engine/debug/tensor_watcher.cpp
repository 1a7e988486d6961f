#include "engine/debug/tensor_watcher.h"

#include "engine/debug/thumbnails.h"
#include "engine/ir/bodies.h"
#include "engine/ops/common/decoder_layers.h"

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

/// Passes each wanted value to its callbacks, and interrupts the run once all have been delivered.
class ValueCollector final : public RunObserver {
public:
    using Take = std::function<void(const Tensor&)>;

    ValueCollector(const Graph& graph, const std::optional<RunProgress>& progress)
        : graph_(graph), progress_(progress) {}

    /// Registers a callback for the value. Returns false if the run is paused before the value is computed.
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
            // In a paused run, only the Loop's current iteration counts. Otherwise each iteration replaces
            // the value of the one before.
            const NodeId loop = loopAround(graph_, result.value.node);
            if (loop != topLevel && progress_ && iterations_[loop] != progress_->iterations.at(loop))
                continue;
            const Tensor tensor = result.toTensor();
            for (const Take& take : takers->second)
                take(tensor);
            if (loop == topLevel || progress_)
                takers_.erase(takers);
        }
        if (isSatisfied() || isPastPause())
            throw RunInterrupted();
    }

private:
    /// Whether a Loop has gone past the paused iteration. Waiting for all wanted values might never end,
    /// because a value may be dead and the Loop endless.
    bool isPastPause() const {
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
    std::erase_if(cache_, [&](const CachedTensor& cached) {
        return std::ranges::count(watches, cached.tensorRef, &Watch::tensorRef) == 0;
    });
    update(capture.request, progress);
    for (const Watch& watch : watches) {
        CachedTensor& cached = cacheEntryFor(watch.tensorRef);
        WatchResult& result = capture.watchResults.emplace_back(watch, std::nullopt, cached.remark);
        if (cached.tensor)
            result.digest = cached.tensor->digest(watch.window);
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
        const CachedTensor& cached = cacheEntryFor(watch.tensorRef);
        tensors.push_back(cached.tensor ? std::optional(cached.tensor->whole()) : std::nullopt);
    }
    return tensors;
}

TensorWatcher::CachedTensor& TensorWatcher::cacheEntryFor(const TensorRef& tensorRef) {
    const auto found = std::ranges::find(cache_, tensorRef, &CachedTensor::tensorRef);
    return found == cache_.end() ? cache_.emplace_back(tensorRef) : *found;
}

void TensorWatcher::update(const CaptureRequest& request, const std::optional<RunProgress>& progress) {
    const CacheKey key{request.sample, runs_.options().settings.phase,
                       runs_.options().sharedTraining->updates, progress};
    const bool keyChanged = std::exchange(cacheKey_, key) != key;
    if (keyChanged)
        thumbnails_.clear();
    for (const Watch& watch : request.watches)
        cacheEntryFor(watch.tensorRef);
    for (CachedTensor& cached : cache_) {
        const auto* binding =
            cached.tensorRef.gradientOf ? nullptr : std::get_if<Binding>(&cached.tensorRef.source);
        if (binding && cached.tensorRef.existsIn(runs_.graph())) {
            takeWeight(cached, *binding);
        } else if (keyChanged || !cached.isCurrent) {
            cached.tensor.reset();
            cached.remark.clear();
            cached.isCurrent = !cached.tensorRef.existsIn(runs_.graph());
        }
    }
    collectValues(request.thumbnails);
    for (CachedTensor& cached : cache_) {
        if (!std::exchange(cached.isCurrent, true))
            computeSeparately(cached);
    }
}

void TensorWatcher::takeWeight(CachedTensor& cached, const Binding& binding) const {
    const Weight& weight = runs_.graph().weights().at(binding.weight);
    Graph alone;
    alone.setWeight(binding.weight, weight);
    runs_.options().sharedTraining->applyTo(alone);
    const Tensor& tensor = alone.weights().at(binding.weight).tensor;
    if (!cached.tensor || cached.tensor->whole().bytes().data() != tensor.bytes().data())
        cached.tensor.emplace(tensor);
    cached.isCurrent = true;
}

void TensorWatcher::collectValues(const std::vector<NodeId>& thumbnails) {
    const Graph& graph = runs_.graph();
    const auto isWantedValue = [&](const CachedTensor& cached) {
        return !cached.isCurrent && !cached.tensorRef.gradientOf &&
               !isHiddenAttention(graph, std::get<Value>(cached.tensorRef.source));
    };
    const auto lacksThumbnail = [&](NodeId id) {
        return !thumbnails_.contains(id) && graph.contains(id) && graph.node(id).outputCount() > 0;
    };
    if (std::ranges::none_of(cache_, isWantedValue) && std::ranges::none_of(thumbnails, lacksThumbnail))
        return;
    try {
        Session& session = runs_.forward();
        ValueCollector collector(graph, cacheKey_.progress);
        for (CachedTensor& cached : cache_) {
            const auto take = [&cached](const Tensor& tensor) {
                cached.tensor.emplace(tensor);
                cached.isCurrent = true;
            };
            if (isWantedValue(cached) &&
                !collector.want(session.observedAs(std::get<Value>(cached.tensorRef.source)), take)) {
                cached.remark = "The run has not got this far. Step on to see it.";
                cached.isCurrent = true;
            }
        }
        for (const NodeId id : thumbnails) {
            if (lacksThumbnail(id))
                collector.want(session.observedAs({id, 0}),
                               [&planes = thumbnails_[id]](const Tensor& tensor) {
                                   planes = activationThumbnailOf(tensor);
                               });
        }
        if (!collector.isSatisfied())
            session.inspect(cacheKey_.sample, nullptr, &collector);
    } catch (const Error&) {
        return; // Tensors that do not depend on the failed node can still be computed separately.
    }
    for (CachedTensor& cached : cache_)
        cached.isCurrent = cached.isCurrent || isWantedValue(cached);
}

void TensorWatcher::computeSeparately(CachedTensor& cached) const {
    try {
        if (!cached.session) {
            SessionOptions options = runs_.options();
            options.asFarAsValid = false; // Only what this tensor needs runs.
            if (cached.tensorRef.gradientOf)
                options.gradients = {*cached.tensorRef.gradientOf, {cached.tensorRef.source}};
            else
                options.taps = {std::get<Value>(cached.tensorRef.source)};
            Graph graph = withoutOutputs(runs_.graph());
            if (!options.taps.empty() && isHiddenAttention(graph, options.taps[0]))
                graph.update(options.taps[0].node, [](Node& attention) {
                    attention.outputs.resize(ops::cached_attention::weightsPort + 1);
                    attention.attributes["qk_output"] = ops::cached_attention::afterSoftmax;
                });
            cached.session = std::make_unique<Session>(std::move(graph), options);
        }
        cached.session->setPhase(cacheKey_.phase);
        cached.session->inspect(cacheKey_.sample);
        if (const std::optional<Tensor> tensor = cached.session->findOutput(0)) {
            cached.tensor.emplace(*tensor);
            cached.remark = cached.session->gradientWarning();
        }
    } catch (const Error& error) {
        cached.remark = error.what(); // The error affects only this tensor.
    }
}

} // namespace ty
