#pragma once

#include "engine/core/os/files.h"
#include "engine/core/tensor.h"

#include <map>

namespace ty {

using NamedTensors = std::map<std::string, Tensor>;

/// The one name that a tensor cannot have.
inline constexpr std::string_view safetensorsMetadataKey = "__metadata__";

/// With `isLazy`, each tensor is deferred, and its hash is valid only in this process.
NamedTensors readSafetensors(const Path& path, bool isLazy = false);
std::vector<std::string> listSafetensors(const Path& path);

/// Reads only the named tensor, which must be one that listSafetensors() returns.
Tensor readSafetensor(const Path& path, const std::string& name);

/// A new file takes the permissions of `sibling`.
void writeSafetensors(const Path& path, const NamedTensors& tensors, const Path& sibling = {});

} // namespace ty
