#pragma once

#include "engine/prune/coupling.h"
#include "engine/prune/matrices.h"

namespace ty {

/// The rank at which a layer's two factors would have as many weights as it has. Zero if it cannot be
/// factored.
double breakEvenRank(const Graph& graph, const ChannelLayer& layer);

/// Puts a narrow copy before the layer, which then only mixes that copy's channels. They are the directions
/// in which its results vary most, by their Gram matrix or, if that is empty, by the weights. Throws Error.
void factorLayer(Graph& graph, const ChannelLayer& layer, std::int64_t rank, FloatMatrix outputProducts);

} // namespace ty
