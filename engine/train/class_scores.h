#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// Reads the values of one of a model's outputs as scores of classes, as far as its last layer says how.
class ClassScores {
public:
    /// `graph` has no Modules, and `output` is one of its Output nodes.
    ClassScores(const Graph& graph, NodeId output);

    /// One for each prediction, or −1 where the scores are NaN. Empty for values that hold no classes.
    std::optional<std::vector<std::int64_t>> topClassesOf(const Tensor& scores, std::int64_t batch) const;

    /// The mean Kullback–Leibler divergence of a prediction, at a temperature of 3 and times its square.
    /// Empty unless the scores are of classes that exclude each other.
    std::optional<double> divergence(const Tensor& before, const Tensor& after, std::int64_t batch) const;

    /// Empty where neither the last layer nor the shape tells it.
    std::optional<int> classAxisOf(const Tensor& scores, std::int64_t batch) const;

private:
    std::optional<std::int64_t> axis_; ///< The class axis, if the last layer determines it.
    bool isSigmoid_ = false;
    bool isSoftmax_ = false;
};

} // namespace ty
