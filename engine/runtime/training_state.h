#pragma once

#include "engine/ir/graph.h"
#include "engine/runtime/optimizer.h"

namespace ty {

/// The state that training runs change. It holds copies of weights, so the model's own stay unchanged.
class TrainingState {
public:
    /// The copy of a weight, which is made at first use. The address of its values never changes after that.
    Variable& variable(const std::string& name, const Tensor& initial);
    const std::map<std::string, Variable>& variables() const { return variables_; }

    /// Gives the graph's weights the values that their copies have now.
    void applyTo(Graph& graph) const;

    Optimizer optimizer;       ///< Every update reads these settings, so they can change between runs.
    std::uint64_t updates = 0; ///< Grows whenever a variable changes.
    std::uint64_t draws = 0;   ///< Counts the random seeds drawn, so that each is different.
    bool isFrozen = false;     ///< Set during an inspection run, which must change no variable.

private:
    std::map<std::string, Variable> variables_;
};

} // namespace ty
