#include "widgets/run/recorded_tensors.h"

#include <algorithm>

namespace ty::ui {

RecordedTensors::RecordedTensors(const Recording& recording) {
    thread_.setMaxThreadCount(1);
    for (const auto& [subject, tensor] : recording.pins)
        entries_.push_back({subject, tensor});
    for (const auto& [name, weight] : recording.model.graph.weights())
        entries_.push_back({{Binding{name}}, weight.tensor});
}

void RecordedTensors::look(const std::vector<Watch>& watches) {
    thread_.clear();
    thread_.start([this, watches] {
        std::vector<Sight> sights;
        std::ranges::transform(watches, std::back_inserter(sights),
                               [this](const Watch& watch) { return sightOf(watch); });
        QMetaObject::invokeMethod(this, [this, sights] { emit seen(sights); }, Qt::QueuedConnection);
    });
}

std::optional<Tensor> RecordedTensors::whole(const Subject& subject) const {
    const auto entry = std::ranges::find(entries_, subject, &Entry::subject);
    return entry == entries_.end() ? std::nullopt : entry->whole;
}

Sight RecordedTensors::sightOf(const Watch& watch) {
    const auto entry = std::ranges::find(entries_, watch.subject, &Entry::subject);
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
