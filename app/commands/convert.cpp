#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"

namespace ty::app {

void convert(const Path& from, const Path& to) {
    const Model model = loadModel(from, builtinOperators());
    saveModel(to, model);
    // A document may hold a graph with problems, so they do not stop it being written.
    for (const Diagnostic& diagnostic : analyze(model.graph, builtinOperators()).diagnostics)
        printNotice("warning", describe(model.graph, diagnostic));
}

} // namespace ty::app
