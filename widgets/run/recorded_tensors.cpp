#include "widgets/run/recorded_tensors.h"

#include <algorithm>

namespace ty::ui {

RecordedTensors::RecordedTensors(const Recording& recording) {
    thread_.setMaxThreadCount(1);
    for (const auto& [tensorRef, tensor] : recording.pins)
        entries_.push_back({tensorRef, tensor});
    for (const auto& [name, weight] : recording.model.graph.weights())
        entries_.push_back({{Binding{name}}, weight.tensor});
}

void RecordedTensors::inspect(const std::vector<Watch>& watches) {
    thread_.clear();
    thread_.start([this, watches] {
        std::vector<WatchResult> watchResults;
        std::ranges::transform(watches, std::back_inserter(watchResults),
                               [this](const Watch& watch) { return resultOf(watch); });
        QMetaObject::invokeMethod(
            this, [this, watchResults] { emit seen(watchResults); }, Qt::QueuedConnection);
    });
}

std::optional<Tensor> RecordedTensors::whole(const TensorRef& tensorRef) const {
    const auto entry = std::ranges::find(entries_, tensorRef, &Entry::tensorRef);
    return entry == entries_.end() ? std::nullopt : entry->whole;
}

WatchResult RecordedTensors::resultOf(const Watch& watch) {
    const auto entry = std::ranges::find(entries_, watch.tensorRef, &Entry::tensorRef);
    if (entry == entries_.end())
        return {watch, std::nullopt,
                "The recording holds only weights and pinned tensors. Start the live run to see this one."};
    if (!entry->whole)
        return {watch, std::nullopt, "It had no value when the recording was saved."};
    if (!entry->digested)
        entry->digested.emplace(*entry->whole);
    return {watch, entry->digested->digest(watch.window)};
}

} // namespace ty::ui
