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
    return data;
}

} // namespace ty::app
