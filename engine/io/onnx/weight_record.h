#pragma once

#include "engine/model/model.h"

/// ONNX does not say which initializers are parameters, so our exports say it in a property of the model.
namespace ty {

inline constexpr int weightRecordVersion = 1;

/// Adds the property, for those of the model's float weights that are in the `exported` graph too.
Metadata withWeightRecord(const Model& model, const Graph& exported);

/// Moves the property from the metadata to the weights. Returns false if there is none that can be read.
bool adoptWeightRecord(Model& model);

} // namespace ty
