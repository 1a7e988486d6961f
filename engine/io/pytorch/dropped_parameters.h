#pragma once

#include "engine/io/pytorch/trace.h"

namespace ty {

/// PyTorch's exporter drops a bias of zeros, a factor of one and a term of zero, even where they are
/// parameters, and a detach(). This puts them back, in a graph whose other weights name their parameters. If
/// something that changes the gradients is lost for good, every parameter gets a doubt.
void restoreDroppedParameters(Graph& graph, const PyTorchTrace& trace);

} // namespace ty
