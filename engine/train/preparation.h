#pragma once

#include "engine/train/data_set.h"

/// What training may change in a model besides its weights. Each throws Error.
namespace ty {

/// Puts a Subtract and a Divide after each float Input, so that the training samples get a mean of 0 and a
/// deviation of 1 in each channel or feature. Being nodes, they are exported too. An Input that has them
/// keeps them.
void standardiseInputs(Graph& graph, const DataPart& training);

/// Gives the layers that size their own parameters seeded ones again. An import's layers keep theirs.
void reseedParameters(Graph& graph);

/// For the first Output, if it has as many scores.
void nameClasses(Graph& graph, const Texts& classes);

/// The nodes and modules with these names, or in the scopes that they name. A * stands for any letters.
void setFrozenByName(Graph& graph, const Texts& patterns, bool freezes);

} // namespace ty
