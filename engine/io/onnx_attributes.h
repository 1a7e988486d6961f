#pragma once

#include "engine/io/files.h"
#include "engine/ir/attribute.h"

namespace onnx {
class AttributeProto;
class TypeProto;
} // namespace onnx

namespace ty {

/// Adds an attribute of a node of the operator `op`. Throws Error for a kind that we do not have.
void readOnnxAttribute(const onnx::AttributeProto& proto, const std::string& name, const std::string& op,
                       const Path& folder, Attributes& attributes);

/// The attributes of an Input of this type.
Attributes inputAttributesFromOnnx(const onnx::TypeProto& type);

} // namespace ty
