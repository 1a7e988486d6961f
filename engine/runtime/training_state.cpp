#include "engine/runtime/training_state.h"

#include "engine/ir/weights.h"

#include <algorithm>

namespace ty {

Variable& TrainingState::variable(const std::string& name, const Tensor& initial) {
    const auto [entry, isNew] = variables_.try_emplace(name);
    if (isNew) {
        entry->second = {initial.type(), AlignedBytes(initial.bytes().size())};
        std::ranges::copy(initial.bytes(), entry->second.values.data());
    }
    return entry->second;
}

void TrainingState::applyTo(Graph& graph) const {
    for (const auto& [name, copy] : variables_) {
        if (graph.weights().contains(name))
            setWeightValues(graph, name, Tensor(TensorView{copy.type, copy.values.data()}));
    }
}

} // namespace ty
