#include "app/commands/study_commands.h"

#include "app/commands/terminal.h"
#include "engine/train/evaluation.h"

#include <iostream>

namespace ty::app {

Progress StudyArguments::progress() const {
    return [tells = tellsProgress](double done) {
        if (tells)
            std::cout << std::format("progress {:.3f}\n", done) << std::flush;
        else
            showProgress(done < 1 ? std::format("{:.0f}%", 100 * done) : "");
    };
}

std::optional<DataPart> testedPartOf(const DataArguments& data, const Graph& graph,
                                     const ModelArguments& model, DataPurpose purpose) {
    if (data.path.empty())
        return std::nullopt;
    return openData(data, withDims(graph, model.choices.dims), purpose).tested();
}

Contender contenderOf(Graph graph, const ModelArguments& model, const std::optional<DataPart>& data) {
    InputChoices choices = choicesWithFiles(graph, model);
    if (data)
        takeSamples(graph, choices, *data);
    return {std::move(graph), {model.settings, choices}};
}

Grader graderFor(const DataPart& part, const DataArguments& data) {
    if (!part.labels)
        return {};
    return [part, data](const Contender& model, std::int64_t batch) {
        Task task(model.graph, data.choices.loss, data.classAxis);
        const BatchMaker batches = task.batchesOf(part);
        return ty::evaluate(task, batches, batch, {model.options.settings}).accuracy;
    };
}

} // namespace ty::app
