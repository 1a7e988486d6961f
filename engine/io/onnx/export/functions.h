#pragma once

#include "engine/io/onnx/export/graph_writer.h"
#include "engine/model/model.h"

namespace onnx {
class ModelProto;
}

namespace ty {

/// Turns the nodes that a module's instances left in `proto` into calls of one local function, which takes
/// their weights as further inputs. A module stays inlined if its instances differ, if it holds control flow,
/// or if a name would not come back on import.
void outlineModulesAsFunctions(onnx::ModelProto& proto, const Model& model, NodeOrigins origins);

} // namespace ty
