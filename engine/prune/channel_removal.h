#pragma once

#include "engine/prune/coupling.h"

namespace ty {

/// Slices the weights, and corrects each setting that counts the removed channels. `channels` must describe
/// `graph`, apart from the values of its weights. Throws Error unless every value then has the expected
/// shape.
void removeChannels(Graph& graph, const ChannelGraph& channels, const RemovedChannels& removed);

} // namespace ty
