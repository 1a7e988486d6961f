#pragma once

#include "engine/train/data_set.h"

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

/// For the first Output, if it has as many scores.
void nameClasses(Graph& graph, const Texts& classes);

/// The nodes and modules with these names, or in the scopes that they name. A * stands for any letters.
void setFrozenByName(Graph& graph, const Texts& patterns, bool freezes);

} // namespace ty
