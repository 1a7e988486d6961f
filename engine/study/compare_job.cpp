#include "engine/data/model_needs.h"
#include "engine/study/job_inputs.h"

namespace ty {
namespace {

/// Whether data that was opened for one model suits the other as it is.
bool takeSameInputs(const Graph& baseline, const Graph& other) {
    const auto shapeOf = [](const Node& input) {
        return input.attributes.contains("shape") ? formatAttribute(input.attributes.at("shape")) : "";
    };
    return dataInputsOf(other).size() == 1 &&
           std::ranges::equal(dataInputsOf(baseline), dataInputsOf(other), {}, shapeOf, shapeOf);
}

} // namespace

Comparison runJob(const CompareJob& job, const JobObserver& observer) {
    const auto& [baseline, other] = job.models;
    const std::optional<DataPart> tested = testedPartOf(job.data, baseline, DataPurpose::Running, observer);
    const std::optional<DataPart> forOther =
        !tested || takeSameInputs(baseline.graph, other.graph)
            ? tested
            : testedPartOf(job.data, other, DataPurpose::Timing, observer);
    ComparisonChoices choices{job.seconds, job.tolerance};
    if (tested)
        choices.data = runsOf(*tested, dataInputsOf(withDims(baseline.graph, baseline.inputs.dims)),
                              baseline.inputs.batch);
    Comparison result =
        compareModels({variantOf(baseline, tested), variantOf(other, forOther)}, choices, observer.progress);
    observer.progress(1);
    return result;
}

} // namespace ty
