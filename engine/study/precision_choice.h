#pragma once

#include "engine/quantise/calibrated_model.h"
#include "engine/train/judge.h"

/// Chooses which layers stay in f32, for a stated loss. Errors are thrown as Error.
namespace ty {

struct PrecisionBudget {
    double maxDrop = 1;   ///< In points, against the judge's original.
    double seconds = 120; ///< No trial starts that would end later, apart from the first.
};

struct PrecisionChoice {
    Graph graph;
    KeptLayers kept;

    /// On the samples that the choice was made on, so it may flatter. If no trial met the budget, it is that
    /// of the one closest to the original.
    Verdict verdict;
};

/// Adds the fewest layers to `kept` with which the drop, plus a margin for chance, is within the budget. If
/// `kept` suffices, that takes one trial. Some layer always stays in int8, unless `kept` has them all.
PrecisionChoice keepForAccuracy(const CalibratedModel& model, const KeptLayers& kept, Judge& judge,
                                const PrecisionBudget& budget, const Progress& progress = {});

/// Calibrates on `runs`, keeps the layers that int8 slows down on the first run, and then those that accuracy
/// needs. `graph` may itself differ from the judge's original, and if it misses the budget in f32, no layer
/// is kept for accuracy.
PrecisionChoice choosePrecision(const Graph& graph, const RunSettings& settings,
                                const std::vector<NamedInputs>& runs, Judge& judge,
                                const PrecisionBudget& budget,
                                const QuantiseChoices& choices = choicesForThisCpu(),
                                const Progress& progress = {});

} // namespace ty
