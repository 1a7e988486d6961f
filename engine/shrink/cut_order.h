#pragma once

#include "engine/prune/cutter.h"
#include "engine/shrink/jobs.h"

namespace ty {

/// How much each nanosecond and each byte that a cut saves is worth.
struct Worth {
    double ofNs = 0;
    double ofByte = 0;
};

/// The survey's cuts, with each narrowing divided into steps, in order of their harm for what they save. Any
/// first part of that order is a set of cuts to try.
class CutOrder {
public:
    CutOrder(const Cutter& cutter, const Survey& survey, Worth worth);

    std::vector<Cut> first(std::size_t steps) const;

    /// The fewest steps that suffice, by bisection. If none do, it takes those that give half of the whole
    /// gain, because the last steps would wreck the model.
    std::vector<Cut> fewestFor(const std::function<bool(const std::vector<Cut>&)>& suffices) const;

private:
    struct Step {
        Cut cut;
        double gain = 0;
        double price = 0; ///< Harm for each unit of gain.
    };

    void addNarrowing(const std::vector<NarrowingStep>& steps, const CutTrial& trial, double gain);

    std::vector<Step> steps_;
};

/// A later cut of the same kind and node replaces the earlier, and keeps what that started from.
void mergeCuts(std::vector<Cut>& cuts, std::span<const Cut> later);

} // namespace ty
