#pragma once

#include "engine/io/onnx/export/graph_writer.h"
#include "engine/io/onnx/helper/onnx_helper.h"
#include "engine/model/metadata.h"

/// Runs libonnx's shape inference and checker on a model whose `large` initializers are held outside the
/// proto. Operators that libonnx does not know are skipped.
namespace ty {

/// The types that libonnx infers for the outputs. The symbols that it invents ("unk__0") become unknown
/// sizes.
std::vector<DeclaredType> inferOnnxOutputs(OnnxHelper& helper, const onnx::ModelProto& model,
                                           const Initializers& large);

/// Runs the checker's full check, except that an input or output may lack its type. Throws Error, naming the
/// node.
void checkOnnxModel(OnnxHelper& helper, const onnx::ModelProto& model, const Initializers& large);

} // namespace ty
