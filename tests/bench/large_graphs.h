#pragma once

#include "engine/ir/graph.h"

/// Graphs of about 10,000 nodes. Their names have no scopes, so nothing in them folds.
namespace ty::bench {

/// A chain of residual blocks.
Graph deepGraph();

/// Fifty towers that read from their neighbours, so that nodes fill the view at every zoom.
Graph wideGraph();

} // namespace ty::bench
