#pragma once

#include "engine/io/onnx/export/graph_writer.h"
#include "engine/model/metadata.h"

namespace onnx {
class ModelProto;
}

/// What libonnx makes of a model whose `large` initializers are not in it. Operators that it does not know
/// are passed over.
namespace ty {

/// The types that it infers for the outputs, without the symbols that it makes up.
std::vector<DeclaredType> inferOnnxOutputs(const onnx::ModelProto& model, const Initializers& large);

/// The checker's full check, except that an input or output may lack its type. Throws Error, naming the node.
void checkOnnxModel(const onnx::ModelProto& model, const Initializers& large);

} // namespace ty
