#pragma once

#include "engine/kernels/post_op.h"

/// Loops over a whole buffer. They ignore its layout, and run on any CPU.
namespace ty::kernels {

struct Bounds {
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();
};

/// Works in place, and leaves NaN as it is.
void clampFloats(std::span<float> values, Bounds bounds, int threads);

/// The same for the bits of bf16 numbers. The bounds are rounded to bf16.
void clampBf16(std::span<std::uint16_t> values, Bounds bounds, int threads);

/// Returns false if any value is NaN or outside the bounds.
bool areAllWithin(std::span<const float> values, Bounds bounds, int threads);

/// Replaces each value with what the post-op's function gives for it.
void applyScalarFunction(std::span<float> values, const PostOp& postOp, int threads);

} // namespace ty::kernels
