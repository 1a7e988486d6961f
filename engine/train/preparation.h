#pragma once

#include "engine/data/data_set.h"

/// Changes that training may make to a model before it starts. These functions throw Error.
namespace ty {

/// The mean and standard deviation of each channel or feature of an Input, shaped to broadcast over the
/// batch.
struct InputStatistics {
    NodeId input{};
    Tensor mean;
    Tensor deviation;
};

/// Measures each float Input that is not standardised yet.
std::vector<InputStatistics> measureInputs(const Graph& graph, const DataPart& training);

/// Puts a Subtract and a Divide after each of these Inputs, so that its samples get a mean of 0 and a
/// deviation of 1. Being nodes, they are exported too.
void standardiseInputs(Graph& graph, const std::vector<InputStatistics>& statistics);

/// Reinitialises the weights of layers that size their own parameters. Imported layers keep their weights.
void reseedParameters(Graph& graph);

/// Stores the training data's column, class and label names in the first Input and Output, so that other data
/// can later be matched to them by name.
void recordDataNames(Graph& graph, const DataNames& names);

/// Freezes and unfreezes weights. Each name is a weight's name, in the model or in PyTorch, or the name of a
/// node, module or scope; * is a wildcard. A weight's exact name wins over other matches, and after that
/// unfreezing wins over freezing.
void setFrozenByName(Graph& graph, const Texts& frozen, const Texts& unfrozen);

/// Throws if a weight has a doubt, meaning that it might not train as it did in the original framework. The
/// message says how to resolve that.
void requireNoDoubts(const Graph& graph);

/// "a, b, c and 4 more", by PyTorch's names where the model has those.
std::string listWeights(const Graph& graph, const Texts& names);

} // namespace ty
