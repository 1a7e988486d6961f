#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// A float this large has no fraction, so adding and subtracting it rounds. Unlike std::nearbyint, this
/// vectorises.
inline float roundedToEven(float value) {
    constexpr float wholeNumbersOnly = 0x1.8p23F;
    return value + wholeNumbersOnly - wholeNumbersOnly;
}

/// Quantises `count` f32 values to u8 or i8: divides by `scale`, rounds half to even, adds the zero point and
/// saturates.
void quantiseToInt8(const float* values, std::int64_t count, float scale, float zero, ElementType to,
                    std::byte* result);

/// Throws unless the port is absent or holds u8 or i8.
void requireInt8(const NodeContext& context, int port);

} // namespace ty::ops
