#pragma once

#include "engine/study/jobs.h"

/// How the jobs feed their models.
namespace ty {

/// The test part of the data, or else all of it. Empty if there is no data.
std::optional<DataPart> testedPartOf(const DataSource& data, const StudiedModel& model, DataPurpose purpose,
                                     const JobObserver& observer);

/// Returns the model with the first samples of `data`, if there is any, stored in its Inputs.
Variant variantOf(StudiedModel model, const std::optional<DataPart>& data);

/// Passes on only the inputs that the graph has, since quantising removes inputs that only the loss reads.
Variant variantOn(const Graph& graph, const RunSettings& settings, const NamedInputs& inputs);

/// Empty for a part without labels.
Grader graderFor(const DataPart& part, const DataSource& data);

} // namespace ty
