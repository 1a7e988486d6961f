#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// Every operator that the engine knows.
const Registry& builtinOperators();

} // namespace ty
