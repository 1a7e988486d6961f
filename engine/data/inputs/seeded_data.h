#pragma once

#include "engine/core/tensor.h"

#include <optional>

namespace ty {

/// More than this is a slip of the keyboard, and would take minutes to make.
inline constexpr std::int64_t maxSeededElements = std::int64_t{1} << 30;

/// The same for the same name and type. The name says what suits: a mask is ones, token types are zeros, and
/// positions count along the last axis. Random integers stay below `limit`. Throws Error for a type that is
/// too large.
Tensor seededData(const std::string& name, const TensorType& type,
                  std::optional<std::int64_t> limit = std::nullopt);

} // namespace ty
