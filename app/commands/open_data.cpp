#include "app/commands/commands.h"
#include "app/commands/terminal.h"

namespace ty::app {

Path pathOf(const DataSource& arguments) {
    if (arguments.path != "sample" || std::filesystem::exists(arguments.path))
        return arguments.path;
    return realPath(realPath("/proc/self/exe").parent_path() / TENSORYARD_EXAMPLES_FROM_PROGRAM /
                    "fashion-sample");
}

DataSet openData(const DataSource& arguments, const Graph& graph, DataPurpose purpose) {
    DataSet data = openDataSet(pathOf(arguments), graph, arguments.choices, purpose);
    printNotices("note", data.remarks);
    return data;
}

} // namespace ty::app
