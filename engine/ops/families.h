#pragma once

#include "engine/ir/operator.h"

/// One function for each file in this folder. builtinOperators() calls them all.
namespace ty::ops {

void addInterface(Registry& registry);
void addConvolution(Registry& registry);
void addLinear(Registry& registry);
void addBatchNorm(Registry& registry);
void addLocalResponseNorm(Registry& registry);
void addElementwise(Registry& registry);
void addSoftmax(Registry& registry);
void addPooling(Registry& registry);
void addControl(Registry& registry);
void addReductions(Registry& registry);
void addConcat(Registry& registry);
void addViews(Registry& registry);

} // namespace ty::ops
