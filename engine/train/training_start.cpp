#include "engine/train/training_start.h"

#include "engine/io/pytorch/fused_norms.h"
#include "engine/passes/autodiff/training.h"
#include "engine/train/fitting.h"
#include "engine/train/preparation.h"

namespace ty {

Graph sizedForTraining(const Graph& drawn, const DimSizes& dims) {
    Graph graph = withDims(drawn, dims);
    for (const Node* input : drawn.nodesOf(own::input)) {
        const auto* stated = attributeOf<Shape>(*input, "shape");
        if (Shape shape = stated ? *attributeOf<Shape>(graph.node(input->id), "shape") : Shape();
            !shape.empty()) {
            shape[0] = stated->front();
            setInputShape(graph, input->id, shape);
        }
    }
    return graph;
}

DataSet prepareForTraining(Model& model, const DataSource& source, const TrainingStart& start,
                           const std::function<void(const Texts&)>& onNotes) {
    Graph& graph = model.graph;
    leaveTrainingMode(graph);
    if (start.restoresNorms)
        withErrorContext("--fresh-norms", [&] { restoreFreshNorms(model); });
    if (start.reseeds)
        withErrorContext("--reset", [&] { reseedParameters(graph); });

    DataSet data = openDataSet(source.path, graph, source.choices,
                               start.hasTeacher ? DataPurpose::Scoring : DataPurpose::Training);
    onNotes(data.remarks);
    const Texts changes =
        start.hasTeacher
            ? Texts()
            : fitToData(graph, data,
                        {.alwaysScales = start.standardises, .leavesTables = start.leavesTables});
    onNotes(changes);
    // Only the fitted model shows whether it scores each token of a window, or what follows the last.
    if (data.fit.predictsNextToken && !changes.empty())
        data = openDataSet(source.path, graph, source.choices, DataPurpose::Training);

    const bool isBuiltIn = resolvedDataPath(source.path) != source.path;
    model.data = {isBuiltIn ? source.path : realPath(source.path), source.choices.columns};
    recordDataNames(graph, data.names);
    if (start.standardises)
        standardiseInputs(graph, measureInputs(graph, data.training));
    return data;
}

} // namespace ty
