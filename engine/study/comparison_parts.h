#pragma once

#include "engine/profile/node_timings.h"
#include "engine/study/comparison.h"

/// The parts of compareModels. Each fills in its share of a result whose nodes are already listed.
namespace ty {

inline constexpr Both<const char*> sideNames{"the baseline", "the other model"};

/// Throws Error, saying which of the two is at fault.
Session openVariant(const Both<Variant>& models, int side);

struct TimedRound {
    double ratio = 1;
    Both<Cost> costs;
    Both<NodeTimings> timings;
};

/// Times the two models alternately, swapping their order each time, so that drift in the machine's speed
/// affects both alike.
TimedRound timeRound(const Both<Variant>& models, int firstCompiled, std::int64_t budgetNs);

/// `otherNames` has the second model's name for each of the baseline's inputs.
void compareValues(const Both<Variant>& models, const std::map<std::string, std::string>& otherNames,
                   const ComparisonChoices& choices, const Progress& progress, Comparison& result);
void compareTimes(const Both<Variant>& models, double seconds, const Progress& progress, Comparison& result);

} // namespace ty
