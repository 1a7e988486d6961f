#include "app/commands/commands.h"
#include "app/commands/own_inputs.h"
#include "app/commands/terminal.h"
#include "engine/io/document/document.h"

namespace ty::app {

DataSource withOwnData(DataSource arguments, const Path& model, bool isNeeded) {
    const bool isDocument =
        extensionOf(model) == documentExtension && std::filesystem::is_regular_file(model);
    const DataReference own = isDocument
                                  ? withErrorContext(model.string(), [&] { return dataOfDocument(model); })
                                  : DataReference();
    if (arguments.path.empty() && own.path.empty() && isNeeded)
        throw UsageError("--data is required, since the model has no data set of its own");
    if (arguments.path.empty() && !own.path.empty()) {
        if (!isNeeded && !std::filesystem::exists(resolvedDataPath(own.path))) {
            printNotice("warning", std::format("the document's data, {}, is not there, so it is not used",
                                               own.path.string()));
            return arguments;
        }
        printNotice("note", "using the document's data, " + own.path.string());
    }
    adoptOwnData(arguments, own);
    return arguments;
}

DataSet openData(const DataSource& arguments, const Graph& graph, DataPurpose purpose) {
    DataSet data = openDataSet(arguments.path, graph, arguments.choices, purpose);
    printNotices("note", data.remarks);
    return data;
}

} // namespace ty::app
