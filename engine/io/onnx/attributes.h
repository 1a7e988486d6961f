#pragma once

#include "engine/core/os/files.h"
#include "engine/ir/attribute.h"

#include <set>

namespace onnx {
class AttributeProto;
class TypeProto;
} // namespace onnx

namespace ty {

/// Reads one attribute of an `op` node into `attributes`. An unsupported kind of attribute, such as a graph,
/// is kept as serialised bytes under `opaquePrefix`.
void readOnnxAttribute(const onnx::AttributeProto& proto, const std::string& name, const std::string& op,
                       const Path& file, Attributes& attributes);

/// The names that the attribute's subgraphs, if it has any, read from outer scopes.
std::set<std::string> namesCapturedBy(const onnx::AttributeProto& proto);

/// The attributes of an Input of this type.
Attributes inputAttributesFromOnnx(const onnx::TypeProto& type);

} // namespace ty
