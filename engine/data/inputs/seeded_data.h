#pragma once

#include "engine/core/tensor.h"

#include <optional>

namespace ty {

/// A larger size is probably a typing mistake, and would take minutes to generate.
inline constexpr std::int64_t maxSeededElements = std::int64_t{1} << 30;

/// Generates data that depends only on the arguments. The name selects the pattern: a mask is ones, token
/// types are zeros, and positions count along the last axis. Random integers stay below `limit`. Throws Error
/// for a type that is too large.
Tensor seededData(const std::string& name, const TensorType& type,
                  std::optional<std::int64_t> limit = std::nullopt);

} // namespace ty
