#pragma once

#include "engine/model/model.h"

namespace ty {

/// Folds a model by the scopes in its nodes' names, as in layer1/0/conv, or by those that PyTorch's newer
/// exporter notes beside them.
void collapseByNames(Model& model);

/// Does that for a model that has never been drawn, and is too long to read at a glance.
void collapseIfImported(Model& model);

} // namespace ty
