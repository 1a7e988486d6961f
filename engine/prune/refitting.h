#pragma once

#include "engine/prune/grams.h"

namespace ty {

/// Makes each layer that is about to lose input channels predict them from those that stay, by least squares.
/// `channels` describes `graph`. A layer stays as it is if `grams` lacks its input, or its weights are tied.
void refitReaders(Graph& graph, const ChannelGraph& channels, const RemovedChannels& removed,
                  const Grams& grams);

} // namespace ty
