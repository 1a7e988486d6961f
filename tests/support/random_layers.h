#pragma once

#include "engine/ir/graph.h"

/// Small networks of the shapes that our own kernels take, at sizes that leave every kind of remainder.
namespace ty::test {

/// First layers, 3×3, 1×1, depthwise and grouped convolutions, with elementwise nodes and channel means
/// between.
Graph randomConvolutions(std::uint64_t seed);

/// Convolutions, transposed ones and pools in one or two dimensions, with any stride, dilation and padding.
Graph randomWindows(std::uint64_t seed);

/// A product of two computed matrices in broadcast batches, with a softmax, a sum or a mean after it.
Graph randomProducts(std::uint64_t seed);

/// Linear layers, norms and attention, with the reshapes and transposes that exporters put around them.
Graph randomEncoder(std::uint64_t seed);

/// An LSTM or a GRU in any direction, with or without first states.
Graph randomRecurrence(std::uint64_t seed);

/// Transposes, slices, splits and reshapes of each other, with elementwise nodes between.
Graph randomViews(std::uint64_t seed);

} // namespace ty::test
