#pragma once

#include "engine/prune/cutter.h"
#include "engine/shrink/data_parts.h"
#include "engine/shrink/jobs.h"

namespace ty {

struct SurveyChoices {
    std::set<CutKind> kinds;
    double seconds = 0;
    DataSource data; ///< How the labels are read.
};

/// Has the cutter learn from the fitting part, and then tries each of its offers. They are judged on the
/// search part, against the cutter's own graph. An offer that fails, such as an input that a later layer does
/// not take, is left out.
Survey surveyCuts(Cutter& cutter, const DataParts& parts, const RunSettings& settings,
                  const SurveyChoices& choices, const Progress& progress = {});

/// With bypassed blocks left out.
std::int64_t neededWeightBytesOf(Graph graph);

} // namespace ty
