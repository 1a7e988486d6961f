#pragma once

#include "engine/model/model.h"

/// ONNX does not say which initializers are parameters, so our exports say it in a property of the model.
namespace ty {

inline constexpr int weightRecordVersion = 1;

/// Returns the model's metadata with that property added. It lists the float weights that are also in
/// `exported`.
Metadata withWeightRecord(const Model& model, const Graph& exported);

/// Applies the property to the weights and removes it from the metadata. Returns false if it is missing or
/// unreadable.
bool adoptWeightRecord(Model& model);

} // namespace ty
