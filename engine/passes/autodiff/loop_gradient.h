#pragma once

#include "engine/passes/autodiff/backward_pass.h"

namespace ty {

/// The gradient rule of a Loop, for all its outputs at once. It takes their gradients from `outer`, adds a
/// second Loop that goes through the iterations in reverse, and gives `outer` the gradients of the Loop's
/// inputs and of the weights in its body. It does nothing if no gradient flows through the Loop.
void differentiateLoop(Differentiation& shared, BackwardPass& outer, NodeId loop);

} // namespace ty
