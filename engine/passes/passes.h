#pragma once

#include "engine/ir/analysis.h"
#include "engine/ir/optimisations.h"
#include "engine/ir/precision.h"

/// Each pass rewrites a graph without errors and returns whether it changed anything.
/// The analysis describes the graph as the pass receives it. Its order leaves out the bodies of Loops, which
/// are optimised when they are compiled.
namespace ty {

bool lowerEinsum(Graph& graph, const Registry& registry, const Analysis& analysis);
bool putStepsFirst(Graph& graph, const Registry& registry, const Analysis& analysis);
bool widenHalfLayers(Graph& graph, const Registry& registry, const Analysis& analysis);
bool joinQuantised(Graph& graph, const Registry& registry, const Analysis& analysis);
bool spellOutQLinear(Graph& graph, const Registry& registry, const Analysis& analysis);
bool unsignActivations(Graph& graph, const Registry& registry, const Analysis& analysis);
bool poolBytes(Graph& graph, const Registry& registry, const Analysis& analysis);
bool multiplyQuantised(Graph& graph, const Registry& registry, const Analysis& analysis,
                       const LayerArithmetic& arithmetic);
bool addBytesDirectly(Graph& graph, const Registry& registry, const Analysis& analysis);
bool foldConstants(Graph& graph, const Registry& registry, const Analysis& analysis);
bool removeIdentities(Graph& graph, const Registry& registry, const Analysis& analysis);
bool simplifyGemm(Graph& graph, const Registry& registry, const Analysis& analysis);
bool foldBatchNorm(Graph& graph, const Registry& registry, const Analysis& analysis);
bool recogniseActivations(Graph& graph, const Registry& registry, const Analysis& analysis);
bool recogniseNorms(Graph& graph, const Registry& registry, const Analysis& analysis);
bool simplifyAttention(Graph& graph, const Registry& registry, const Analysis& analysis);
bool lowerPrecision(Graph& graph, const Registry& registry, const Analysis& analysis,
                    const LayerArithmetic& arithmetic);
bool markChains(Graph& graph, const Registry& registry, const Analysis& analysis);

/// Runs the passes in order, and verifies the graph after each that changed it. With `keepsEveryValue`, only
/// those run after which every node still gives its own results, under its own id.
void optimize(Graph& graph, const Registry& registry, const Optimisations& optimisations = {},
              bool keepsEveryValue = false, const LayerArithmetic& arithmetic = {});

} // namespace ty
