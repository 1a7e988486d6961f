#pragma once

#include "engine/ir/operator.h"

/// One function for each family of operators in this folder. builtinOperators() calls them all.
namespace ty::ops {

void addInterface(Registry& registry);
void addConvolution(Registry& registry);
void addLinear(Registry& registry);
void addMatrixProduct(Registry& registry);
void addDropout(Registry& registry);
void addBatchNorm(Registry& registry);
void addLocalResponseNorm(Registry& registry);
void addControl(Registry& registry);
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
void addBackwardSteps(Registry& registry);

} // namespace ty::ops
