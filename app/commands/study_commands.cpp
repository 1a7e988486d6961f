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

Contender contenderOf(Graph graph, const ModelArguments& model, const DataArguments& data) {
    applyShapes(graph, {.shapes = model.choices.shapes});
    if (!data.path.empty())
        takeSamples(graph, openData(data, graph), model.choices.batch);
    const InputChoices choices = choicesWithFiles(graph, model);
    return {std::move(graph), {model.settings, choices}};
}

Grader graderFor(const DataArguments& data, const Graph& graph, std::size_t mostSamples) {
    if (data.path.empty())
        return {};
    const DataSet samples = openDataSet(pathOf(data), dataInputsOf(graph), data.choices);
    DataPart part = samples.tested();
    if (!part.labels)
        return {};
    if (part.samples.size() > mostSamples) {
        part.samples = shuffled(part.samples, "grading");
        part.samples.resize(mostSamples);
    }
    return [part, loss = data.loss](const Contender& model, std::int64_t batch) {
        const Task task(model.graph, loss);
        const BatchMaker batches(part, task.inputs());
        task.checkLabels(batches);
        return ty::evaluate(task, batches, batch, {model.options.settings}).accuracy;
    };
}

} // namespace ty::app
