#pragma once

#include "engine/study/jobs.h"

namespace ty {

/// The data in three parts that share no sample, each in a shuffled order.
struct DataParts {
    DataPart fitting; ///< For importance, refitting, calibration and recovery.
    DataPart search;  ///< For choosing among models.
    DataPart heldOut; ///< Only for the figure that is reported.

    SampleRuns fittingRuns(const Graph& graph) const;

    /// The inputs of the median size, among the first samples. Models are timed on them.
    NamedInputs typicalInputs(const Graph& graph) const;
};

/// Whether the Inputs hold samples of their own, from which cuts can learn without a data set.
bool storesSamples(const Graph& graph);

/// The training part is for fitting, and the test part is halved. A test share of zero stands for the usual
/// one. Throws Error.
DataParts splitData(const DataSource& source, const Graph& graph, const JobObserver& observer);

} // namespace ty
