#pragma once

#include "engine/ir/operator.h"

/// A transformer's layer is bypassed by its residual sums, which then pass the stream on and add nothing.
namespace ty {

/// False for anything but the collapsed group of a layer.
bool isBypassedLayer(const Graph& graph, NodeId id);

/// `layer` is such a group. Throws Error if its sums cannot be told.
void setLayerBypassed(Graph& graph, const Registry& registry, NodeId layer, bool bypassed);

} // namespace ty
