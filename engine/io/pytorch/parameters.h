#pragma once

#include "engine/model/model.h"

namespace ty {

/// Gives a model from torch.onnx.export the parameters that its module had: it parts what the exporter
/// merged, ties what the author tied, and puts back those that the exporter dropped for having no effect yet.
/// What cannot be told is left as a doubt on the weights. The model's results stay the same.
void restorePyTorchParameters(Model& model);

/// ONNX cannot say that no gradient passes a detach(), or reaches an embedding's row for padding.
void restoreGradientStops(Model& model);

} // namespace ty
