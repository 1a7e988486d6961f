#pragma once

#include "engine/model/model.h"

namespace onnx {
class ModelProto;
}

/// What an ONNX file holds besides the computation. docs/export.md lists the properties that are ours.
namespace ty {

class Registry;

Metadata readOnnxMetadata(onnx::ModelProto& proto);

/// Moves preprocessing and class names from the metadata to the Inputs and Outputs. A property that they
/// cannot take stays where it is.
void adoptInterfaceSettings(Model& model, const Registry& registry);

/// For a proto that has its nodes, inputs and outputs.
void writeOnnxMetadata(onnx::ModelProto& proto, const Metadata& metadata, const Graph& graph);

} // namespace ty
