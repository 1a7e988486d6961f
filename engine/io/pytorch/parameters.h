#pragma once

#include "engine/model/model.h"

namespace ty {

/// Whether any weight is known as a parameter of a PyTorch module.
bool hasModuleParameters(const Graph& graph);

/// Restores the parameters of a model from torch.onnx.export: it separates those that the exporter merged,
/// ties those that the author tied, and adds those that the exporter dropped as having no effect. Anything
/// that the file leaves open is recorded as a doubt on the weights. The model's results stay the same.
void restorePyTorchParameters(Model& model);

/// Restores the gradient stops that ONNX cannot express: detach(), and an embedding's padding_idx.
void restoreGradientStops(Model& model);

} // namespace ty
