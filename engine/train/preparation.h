#pragma once

#include "engine/data/data_set.h"

/// What training may change in a model besides its weights. Each throws Error.
namespace ty {

/// Of each channel or feature of an Input, shaped to broadcast over the batch.
struct InputStatistics {
    NodeId input{};
    Tensor mean;
    Tensor deviation;
};

/// For each float Input that is not standardised yet.
std::vector<InputStatistics> measureInputs(const Graph& graph, const DataPart& training);

/// Puts a Subtract and a Divide after each of these Inputs, so that its samples get a mean of 0 and a
/// deviation of 1. Being nodes, they are exported too.
void standardiseInputs(Graph& graph, const std::vector<InputStatistics>& statistics);

/// Gives the layers that size their own parameters seeded ones again. An import's layers keep theirs.
void reseedParameters(Graph& graph);

/// Writes what training on the data settles into the first Input and Output, so that other data is matched
/// to them by name.
void recordDataNames(Graph& graph, const DataNames& names);

/// Each name is a weight's, as the model or PyTorch has it, or else that of a node, module or scope; a *
/// stands for any letters. A weight that is named in full wins over the rest, and then unfreezing over
/// freezing.
void setFrozenByName(Graph& graph, const Texts& frozen, const Texts& unfrozen);

/// Throws for weights that might not train as they did where the model was made, and says how to settle that.
void requireNoDoubts(const Graph& graph);

/// "a, b, c and 4 more", by PyTorch's names where the model has those.
std::string listWeights(const Graph& graph, const Texts& names);

} // namespace ty
