#include "engine/study/job_inputs.h"

#include "engine/train/evaluation.h"

namespace ty {

std::optional<DataPart> testedPartOf(const DataSource& data, const StudiedModel& model, DataPurpose purpose,
                                     const JobObserver& observer) {
    if (data.path.empty())
        return std::nullopt;
    const DataSet opened =
        openDataSet(data.path, withDims(model.graph, model.inputs.dims), data.choices, purpose);
    observer.notes(opened.remarks);
    return opened.tested();
}

Variant variantOf(StudiedModel model, const std::optional<DataPart>& data) {
    if (data)
        takeSamples(model.graph, model.inputs, *data);
    return {std::move(model.graph), {model.settings, std::move(model.inputs)}};
}

Variant variantOn(const Graph& graph, const RunSettings& settings, const NamedInputs& inputs) {
    Variant variant{graph, {settings}};
    for (const Node* input : graph.nodesOf(own::input)) {
        if (const auto given = inputs.find(interfaceName(*input)); given != inputs.end())
            variant.options.inputs.tensors.insert(*given);
    }
    return variant;
}

Grader graderFor(const DataPart& part, const DataSource& data) {
    if (!part.labels)
        return {};
    return [part, data](const Variant& model, std::int64_t batch) {
        Task task(model.graph, data.choices.loss, data.classAxis);
        const BatchMaker batches = task.batchesOf(part);
        return evaluate(task, batches, batch, {model.options.settings});
    };
}

} // namespace ty
