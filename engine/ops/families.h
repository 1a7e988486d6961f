#pragma once

#include "engine/ir/operator.h"

/// One function for each family of operators. builtinOperators() calls them all.
namespace ty::ops {

void addInterface(Registry& registry);
void addConvolution(Registry& registry);
void addLinear(Registry& registry);
void addBlockProduct(Registry& registry);
void addCachedAttention(Registry& registry);
void addTokenChoice(Registry& registry);
void addEmbedding(Registry& registry);
void addMatrixProduct(Registry& registry);
void addDropout(Registry& registry);
void addBatchNorm(Registry& registry);
void addLocalResponseNorm(Registry& registry);
void addControl(Registry& registry);
void addRowSteps(Registry& registry);
void addBodyNodes(Registry& registry);
void addActivations(Registry& registry);
void addSoftmax(Registry& registry);
void addPooling(Registry& registry);
void addArithmetic(Registry& registry);
void addSum(Registry& registry);
void addLogic(Registry& registry);
void addReductions(Registry& registry);
void addConcat(Registry& registry);
void addTables(Registry& registry);
void addViews(Registry& registry);
void addIndexing(Registry& registry);
void addCast(Registry& registry);
void addStrings(Registry& registry);
void addDecoders(Registry& registry);
void addFunctions(Registry& registry);
void addPiecewise(Registry& registry);
void addPowers(Registry& registry);
void addBits(Registry& registry);
void addRunningTotals(Registry& registry);
void addEinsum(Registry& registry);
void addDeterminant(Registry& registry);
void addRandomDraws(Registry& registry);
void addFourier(Registry& registry);
void addScatter(Registry& registry);
void addSlicing(Registry& registry);
void addRearranging(Registry& registry);
void addPadding(Registry& registry);
void addGenerators(Registry& registry);
void addFiltering(Registry& registry);
void addTopK(Registry& registry);
void addConvTranspose(Registry& registry);
void addNormalisation(Registry& registry);
void addRecurrent(Registry& registry);
void addResize(Registry& registry);
void addSampling(Registry& registry);
void addSuppression(Registry& registry);
void addUnpooling(Registry& registry);
void addQuantisation(Registry& registry);
void addIntegerLayers(Registry& registry);
void addOptionals(Registry& registry);
void addTextFeatures(Registry& registry);
void addNgrams(Registry& registry);
void addMelWeights(Registry& registry);
void addFeatureTransforms(Registry& registry);
void addEncoders(Registry& registry);
void addLinearModels(Registry& registry);
void addSupportVectorMachines(Registry& registry);
void addTreeEnsembles(Registry& registry);
void addLosses(Registry& registry);
void addAuxiliaryLosses(Registry& registry);
void addGradientControls(Registry& registry);
void addFakeQuantisation(Registry& registry);
void addBackwardSteps(Registry& registry);
void addLoopSteps(Registry& registry);
void addUpdateSteps(Registry& registry);
void addShardSteps(Registry& registry);

} // namespace ty::ops
