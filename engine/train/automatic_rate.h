#pragma once

#include "engine/runtime/training_state.h"

namespace ty {

/// A learning rate for Adam that needs no tuning, for a loss whose best value is near zero. `losses` has the
/// loss of each step so far, and `done` is the finished share of the training. The rate starts and ends at
/// zero.
double automaticRate(const TrainingState& state, std::span<const double> losses, double done);

} // namespace ty
