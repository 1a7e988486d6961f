#pragma once

#include "engine/study/advice/graph_editor.h"

/// The rewrites that rules offer. Each function opens with its pattern.
namespace ty::advising {

// kernel_rewrites.cpp
extern const Rewrite computeInF32;
extern const Rewrite padInConvolution;
extern const Rewrite ignoreAbsentPadding;
extern const Rewrite spellOutReduction;
extern const Rewrite addSlices;
extern const Rewrite useOddWindow;

// layout_rewrites.cpp
extern const Rewrite flattenChannelsLast;
extern const Rewrite runChannelsLast;
extern const Rewrite outputChannelsLast;

// fusion_rewrites.cpp
extern const Rewrite moveUpToLayer;
extern const Rewrite poolFirst;
extern const Rewrite scaleAndShift;
extern const Rewrite repeatLayer;

} // namespace ty::advising
