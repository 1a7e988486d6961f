#pragma once

#include "engine/ir/analysis.h"

/// Each pass rewrites a graph without errors and returns whether it changed anything.
/// The analysis describes the graph as the pass receives it. Its order leaves out the bodies of Loops, which
/// are optimised when they are compiled.
namespace ty {

bool lowerEinsum(Graph& graph, const Registry& registry, const Analysis& analysis);
bool widenHalfLayers(Graph& graph, const Registry& registry, const Analysis& analysis);
bool foldConstants(Graph& graph, const Registry& registry, const Analysis& analysis);
bool removeIdentities(Graph& graph, const Registry& registry, const Analysis& analysis);
bool foldBatchNorm(Graph& graph, const Registry& registry, const Analysis& analysis);
bool fusePostOps(Graph& graph, const Registry& registry, const Analysis& analysis);

/// Runs every pass in order, and verifies the graph after each that changed it.
void optimize(Graph& graph, const Registry& registry);

/// Runs only the passes after which every node still gives its own results, under its own id.
void lowerUnfused(Graph& graph, const Registry& registry);

} // namespace ty
