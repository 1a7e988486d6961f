#pragma once

#include "engine/report/recording.h"

namespace ty {

/// Views trust a profile's indices and figures. Throws Error where they cannot be.
void checkRecording(const Recording& recording);

/// Its parts, which the worker's replies have too.
void checkPlan(const std::vector<StepInfo>& steps);
void checkTrace(const RunTrace& trace, std::size_t stepCount);
void checkCeilings(const Ceilings& ceilings);

} // namespace ty
