#pragma once

#include "engine/report/recording.h"

namespace ty {

/// Throws Error for an index or a number that is out of range, because the views use them unchecked.
void checkRecording(const Recording& recording);

/// These check single parts, and are also used on the worker's replies.
void checkPlan(const std::vector<StepInfo>& steps);
void checkTrace(const RunTrace& trace, std::size_t stepCount);
void checkCeilings(const Ceilings& ceilings);

/// As checkPlan(), but at one sample's sizes, where a step may read one that is listed after it.
void checkSteps(const std::vector<StepInfo>& steps);

} // namespace ty
