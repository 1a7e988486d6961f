#pragma once

#include "engine/study/comparison.h"

/// The steps of compareModels. Each fills in its part of a result whose nodes are listed already.
namespace ty {

/// Throws Error, saying which of the two is at fault.
Session openContender(const Both<Contender>& models, int side);

void compareValues(const Both<Contender>& models, double tolerance, Comparison& result);
void compareTimes(const Both<Contender>& models, double seconds, const Progress& progress,
                  Comparison& result);

} // namespace ty
