#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/data/inputs/raw_inputs.h"
#include "engine/edit/extraction.h"
#include "engine/generate/generation_loop.h"
#include "engine/io/weight_files.h"
#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"

#include <algorithm>

namespace ty::app {
namespace {

void cutModel(Model& model, const Texts& names) {
    std::vector<Value> values;
    for (const std::string& name : names)
        values.push_back(findOutputOrValue(model.graph, name));
    cutAt(model.graph, values);
    std::erase_if(model.notes, [&](const auto& entry) {
        return entry.second.parent != topLevel && !model.graph.contains(entry.second.parent);
    });
}

} // namespace

void convert(const ModelArguments& model, const ConvertArguments& arguments) {
    Model converted = openModel(model);
    applyShapes(converted.graph, model.choices);
    if (!arguments.outputs.empty())
        withErrorContext("--outputs", [&] { cutModel(converted, arguments.outputs); });
    if (arguments.takesRawInputs)
        withErrorContext("--raw-inputs", [&] { spellOutPreparation(converted.graph); });
    if (arguments.addsGenerationLoop)
        withErrorContext("--generation-loop", [&] { showGenerationLoop(converted); });
    if (extensionOf(arguments.target) == ".safetensors") {
        saveWeights(converted.graph, arguments.target);
        return;
    }
    Texts warnings = saveModel(arguments.target, converted);
    std::set<std::string> told(warnings.begin(), warnings.end());
    // A file may hold a graph that we cannot run, so those problems do not stop it being written.
    for (const Diagnostic& diagnostic : analyze(converted.graph, builtinOperators()).diagnostics) {
        if (std::string line = describe(converted.graph, diagnostic); told.insert(line).second)
            warnings.push_back(std::move(line));
    }
    for (const std::string& warning : warnings)
        printNotice("warning", warning);
}

} // namespace ty::app
