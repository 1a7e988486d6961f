#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// Every operator that the engine knows.
const Registry& builtinOperators();

/// Adds an operator that is defined outside the engine. Call it before another thread uses the registry.
void registerOperator(Operator definition);

} // namespace ty
