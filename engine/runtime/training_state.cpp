#include "engine/runtime/training_state.h"

#include <algorithm>

namespace ty {

std::byte* TrainingState::statistic(const std::string& name, const Tensor& initial) {
    const auto [entry, isNew] = statistics_.try_emplace(name, initial.bytes().size());
    if (isNew)
        std::ranges::copy(initial.bytes(), entry->second.data());
    return entry->second.data();
}

void TrainingState::applyTo(Graph& graph) const {
    for (const auto& [name, copy] : statistics_) {
        if (const auto weight = graph.weights().find(name); weight != graph.weights().end())
            graph.setWeight(
                name, {Tensor(TensorView{weight->second.tensor.type(), copy.data()}), weight->second.role});
    }
}

} // namespace ty
