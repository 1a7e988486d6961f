#pragma once

#include "engine/io/onnx/export/graph_writer.h"
#include "engine/model/model.h"

namespace onnx {
class ModelProto;
}

namespace ty {

/// Replaces the inlined nodes of each module instance in `proto` with a call of one local function, which
/// takes the weights as extra inputs. A module stays inlined if its instances differ, if it holds control
/// flow, or if importing the function would not restore its names.
void outlineModulesAsFunctions(onnx::ModelProto& proto, const Model& model, NodeOrigins origins);

} // namespace ty
