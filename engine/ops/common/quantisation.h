#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// Stores `count` f32 values as u8 or i8: each divided by `scale`, rounded to even, shifted and kept in
/// range.
void quantiseBytes(const float* values, std::int64_t count, float scale, float zero, ElementType to,
                   std::byte* result);

/// Throws unless the port is absent or holds u8 or i8.
void requireBytes(const NodeContext& context, int port);

} // namespace ty::ops
