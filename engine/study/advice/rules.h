#pragma once

#include "engine/study/advice/findings.h"

/// Each function is one rule of advice.
namespace ty::advising {

// setting_rules.cpp
void findWhatIsSwitchedOff(Findings& findings);
void findTinySteps(Findings& findings);
void findInt8Candidates(Findings& findings);

// step_rules.cpp
void findSlowKernels(Findings& findings);
void findReorders(Findings& findings);
void findBlockedFusions(Findings& findings);
void findMemoryBoundChains(Findings& findings);

// weight_rules.cpp
void findWastedLanes(Findings& findings);
void findDenormals(Findings& findings);

} // namespace ty::advising
