#include "app/commands/commands.h"
#include "app/commands/terminal.h"

namespace ty::app {

DataSet openData(const DataArguments& arguments, const Graph& graph) {
    Path path = arguments.path;
    if (path == "sample" && !std::filesystem::exists(path))
        path = realPath(realPath("/proc/self/exe").parent_path() / TENSORYARD_EXAMPLES_FROM_PROGRAM /
                        "fashion-sample");
    DataSet data = openDataSet(path, dataInputsOf(graph), arguments.choices);
    for (const std::string& remark : data.remarks)
        printNotice("note", remark);
    const auto staysInTraining = [](const Node* norm) {
        const auto* mode = attributeOf<std::int64_t>(*norm, "training_mode");
        return mode && *mode != 0;
    };
    if (std::ranges::any_of(graph.nodesOf("BatchNormalization"), staysInTraining))
        printNotice("warning", "the model was exported in training mode, so its batch norms use each batch's "
                               "statistics in tests too");
    return data;
}

} // namespace ty::app
