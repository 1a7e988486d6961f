#pragma once

#include "engine/passes/rewriter.h"
#include "engine/target/optimisations.h"

/// Each pass is a Pattern, in a file of its own that shows the graph before and after it. The graph has no
/// Modules and no errors.
namespace ty {

// In simplify/.
void foldConstants(Rewriter& rewriter, const Node& node);
void foldSizes(Rewriter& rewriter, const Node& node);
void fuseBatchNorm(Rewriter& rewriter, const Node& norm);
void lowerEinsum(Rewriter& rewriter, const Node& node);
void lowerMaskedFill(Rewriter& rewriter, const Node& node);
void mergeProducts(Rewriter& rewriter, const Node& node);
void recogniseActivations(Rewriter& rewriter, const Node& nonlinear);
void recogniseNorms(Rewriter& rewriter, const Node& node);
void removeIdentities(Rewriter& rewriter, const Node& node);
void simplifyAttention(Rewriter& rewriter, const Node& node);
void simplifyGemm(Rewriter& rewriter, const Node& node);
void transposeBatchFirst(Rewriter& rewriter, const Node& layer);

// In precision/.
void decomposeQLinear(Rewriter& rewriter, const Node& node);
void fuseDequantisedAdd(Rewriter& rewriter, const Node& node);
void lowerPrecision(Rewriter& rewriter, const Node& node);
void lowerQuantisedLayers(Rewriter& rewriter, const Node& node);
void poolInInt8(Rewriter& rewriter, const Node& quantiser);
void shareBlockTable(Rewriter& rewriter, const Node& node);
void shiftToUnsigned(Rewriter& rewriter, const Node& quantiser);
void widenHalfLayers(Rewriter& rewriter, const Node& layer);

// In autodiff/. Training runs this pass before it adds the backward pass.
void poolBeforeRelu(Rewriter& rewriter, const Node& pool);

void markFusionChains(Rewriter& rewriter, const Node& node);

/// Runs the passes in order, and verifies the graph after each one that changed it. With `keepsEveryValue`,
/// it runs only those after which every node still gives its own results under its own id.
void optimize(Graph& graph, const Registry& registry, const Optimisations& optimisations = {},
              bool keepsEveryValue = false, const LayerArithmetic& arithmetic = {});

} // namespace ty
