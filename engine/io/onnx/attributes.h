#pragma once

#include "engine/core/os/files.h"
#include "engine/ir/attribute.h"

#include <set>

namespace onnx {
class AttributeProto;
class TypeProto;
} // namespace onnx

namespace ty {

/// Adds an attribute of a node of the operator `op`. One of a kind that we lack is kept as opaque.
void readOnnxAttribute(const onnx::AttributeProto& proto, const std::string& name, const std::string& op,
                       const Path& file, Attributes& attributes);

/// The values that the attribute's graphs, if it has any, read from outside.
std::set<std::string> namesCapturedBy(const onnx::AttributeProto& proto);

/// The attributes of an Input of this type.
Attributes inputAttributesFromOnnx(const onnx::TypeProto& type);

} // namespace ty
