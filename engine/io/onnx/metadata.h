#pragma once

#include "engine/model/model.h"

namespace onnx {
class ModelProto;
}

/// What an ONNX file holds besides the computation. docs/export.md lists the properties that are ours.
namespace ty {

class Registry;

Metadata readOnnxMetadata(onnx::ModelProto& proto);

/// Moves preprocessing settings and class names from the metadata to the Inputs and Outputs. A property that
/// is not valid for its node stays in the metadata.
void adoptInterfaceSettings(Model& model, const Registry& registry);

/// `proto` must already have its nodes, inputs and outputs.
void writeOnnxMetadata(onnx::ModelProto& proto, const Metadata& metadata, const Graph& graph);

} // namespace ty
