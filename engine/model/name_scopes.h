#pragma once

#include "engine/model/model.h"

namespace ty {

/// Collapses a model's nodes into groups by the scopes in their names, as in layer1/0/conv, or by the scopes
/// that PyTorch's torch.export-based exporter records in their metadata.
void collapseByNames(Model& model);

/// Names each inner value after its node, as "fc" or "lstm:1". A value that is an output keeps its name.
void nameValuesAfterNodes(Model& model);

/// Collapses the parts of a transformer, and then by names unless that left little to see.
void collapseModel(Model& model);

/// Calls collapseModel() if the model has never been laid out and has too many top-level nodes to read
/// easily.
void collapseIfImported(Model& model);

} // namespace ty
