#pragma once

#include "engine/study/comparison.h"

namespace ty {

/// How long a remedy is timed when nobody has asked for a trial.
inline constexpr double briefTrialSeconds = 1;

/// Whether a model is quick enough for such a trial, which needs about a hundred runs.
inline bool suitsBriefTrials(double runNs) { return runNs < 50e6; }

/// What came of trying a remedy on a copy of the model.
struct RemedyTrial {
    std::optional<Comparison> comparison;
    std::string failure; ///< Why there is no comparison.

    /// Whether the remedy may still be offered. One that took longer is not, even within the noise, since
    /// nothing then speaks for it.
    bool upholdsRemedy() const { return comparison && comparison->time.ratio <= 1; }
    bool hasGained() const { return comparison && comparison->time.high < 1; }

    /// The times and how the outputs differ, or why the remedy of this title is not offered.
    Texts describe(const std::string& title) const;
};

} // namespace ty
