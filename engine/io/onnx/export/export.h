#pragma once

#include "engine/core/os/files.h"
#include "engine/model/model.h"

namespace ty {

class Registry;

/// Protobuf's limit, less a margin that some readers need.
inline constexpr std::uint64_t maxOnnxFileBytes = (std::uint64_t{1} << 31U) - (std::uint64_t{1} << 24U);

/// Writes the nodes that the outputs need in inference, after ONNX's checker has accepted them. The weights
/// go into an external data file if the model would otherwise exceed `maxFileBytes`. Returns warnings. Throws
/// Error, naming the node, for what ONNX cannot express, and then writes nothing. docs/export.md has the
/// rules.
Texts exportOnnx(const Path& path, const Model& model, const Registry& registry,
                 std::uint64_t maxFileBytes = maxOnnxFileBytes);

} // namespace ty
