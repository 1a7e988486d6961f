#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/data/inputs/preprocessing.h"
#include "engine/io/weight_files.h"
#include "engine/ops/builtin.h"
#include "engine/session/resizing.h"

#include <malloc.h>

namespace ty::app {
namespace {

void takeWeights(Graph& graph, const Path& file) {
    const WeightReport report = loadWeights(graph, file);
    const bool isPartial = !report.mismatches.empty() || !report.missing.empty();
    for (const std::string& line : report.details())
        printNotice(isPartial ? "warning" : "note", line);
    if (report.matched.empty())
        fail("{}: none of its tensors has the name and shape of one of the model's weights", file.string());
    printNotice(isPartial ? "warning" : "note", std::format("{}: {}", file.string(), report.summary()));
}

void takeShapes(Graph& graph, const std::map<std::string, Shape>& shapes, ModelUse use) {
    const Graph before = graph;
    applyShapes(graph, {.shapes = shapes});
    Texts notes;
    Texts warnings;
    for (const BakedSize& baked : use == ModelUse::Inspecting
                                      ? followInputSizes(before, graph, builtinOperators())
                                      : resizeInputs(before, graph))
        (baked.isRewritten ? notes : warnings).push_back(describe(graph, baked));
    printNotices("note", notes);
    printNotices("warning", warnings);
}

} // namespace

Model openModel(const ModelArguments& arguments, ModelUse use) {
    const bool isLazy = use == ModelUse::RunningOnce;
    // Each weight is freed as soon as it is packed. Allocating it with mmap returns that memory to the
    // system, whereas the heap would be left fragmented.
    if (isLazy)
        ::mallopt(M_MMAP_THRESHOLD, 1 << 18);
    Model model = arguments.keepsExportedWeights
                      ? loadModelAsExported(arguments.model, builtinOperators())
                      : loadModel(arguments.model, builtinOperators(), {},
                                  isLazy ? WeightReading::WhenPacked : WeightReading::AtOnce);
    takeShapes(model.graph, arguments.choices.shapes, use);
    if (!arguments.preprocessing.empty())
        withErrorContext("--preprocess", [&] { applyPreprocessing(model.graph, arguments.preprocessing); });
    if (!arguments.weightsFile.empty())
        takeWeights(model.graph, arguments.weightsFile);
    return model;
}

} // namespace ty::app
