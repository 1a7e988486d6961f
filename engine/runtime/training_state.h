#pragma once

#include "engine/ir/graph.h"
#include "engine/runtime/optimizer.h"

namespace ty {

/// What runs in the training phase change. It holds copies, so a model's own weights stay as they were.
class TrainingState {
public:
    /// The copy of a weight, which is made at first use. Its values then stay in place.
    Variable& variable(const std::string& name, const Tensor& initial);
    const std::map<std::string, Variable>& variables() const { return variables_; }

    /// Gives the graph's weights the values that their copies have now.
    void applyTo(Graph& graph) const;

    Optimizer optimizer;       ///< Each update reads it anew.
    std::uint64_t updates = 0; ///< Grows whenever a variable changes.
    std::uint64_t draws = 0;   ///< Makes each random seed another.
    bool isFrozen = false;     ///< A run that only looks changes no variable.

private:
    std::map<std::string, Variable> variables_;
};

} // namespace ty
