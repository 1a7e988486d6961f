#pragma once

#include "engine/ir/graph.h"

/// Small networks of the shapes that our own kernels take, at sizes that leave every kind of remainder.
namespace ty::test {

/// First layers, 3×3, 1×1, depthwise and grouped convolutions, with elementwise nodes and channel means
/// between.
Graph randomConvolutions(std::uint64_t seed);

/// Convolutions, transposed ones and pools in one or two dimensions, with any stride, dilation and padding.
Graph randomWindows(std::uint64_t seed);

/// Convolutions along one axis, of up to eleven taps, with any dilation and padding.
Graph randomLines(std::uint64_t seed);

/// Convolutions in narrow groups, and dense blocks whose layers are joined by Concats.
Graph randomBlocks(std::uint64_t seed);

/// Elementwise nodes and masked fills, with a reduction of any kind along any axes after them.
Graph randomReductions(std::uint64_t seed);

/// A feed-forward layer over many rows, as products or as 1×1 convolutions.
Graph randomFeedForward(std::uint64_t seed);

/// A depthwise convolution over more pixels than the caches hold, with 1×1 convolutions around it.
Graph randomInvertedResidual(std::uint64_t seed);

/// A linear layer or a convolution of any window, with many terms and many results.
Graph randomWideLayers(std::uint64_t seed);

/// 3×3 convolutions, pools, norms and means with a smooth function between, for their gradients.
Graph randomTrainedLayers(std::uint64_t seed);

/// A convolution of any window, in groups that fill no vector.
Graph randomOddGroups(std::uint64_t seed);

/// A product of two computed matrices in broadcast batches, with a softmax, a sum or a mean after it.
Graph randomProducts(std::uint64_t seed);

/// Linear layers, norms and attention, with the reshapes and transposes that exporters put around them.
Graph randomEncoder(std::uint64_t seed);

/// An LSTM or a GRU in any direction, with or without first states.
Graph randomRecurrence(std::uint64_t seed);

/// Transposes, slices, splits and reshapes of each other, with elementwise nodes between.
Graph randomViews(std::uint64_t seed);

} // namespace ty::test
