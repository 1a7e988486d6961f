#include "app/commands/commands.h"
#include "app/commands/terminal.h"

namespace ty::app {

Path pathOf(const DataArguments& arguments) {
    if (arguments.path != "sample" || std::filesystem::exists(arguments.path))
        return arguments.path;
    return realPath(realPath("/proc/self/exe").parent_path() / TENSORYARD_EXAMPLES_FROM_PROGRAM /
                    "fashion-sample");
}

void takeSamples(Graph& graph, const DataSet& data, std::int64_t batch) {
    constexpr std::int64_t mostValues = std::int64_t{1} << 24;
    const std::vector<Node> inputs = dataInputsOf(graph);
    const BatchMaker batches(data.tested(), inputs);
    const DataPart& part = batches.part();
    const std::int64_t count = std::min(std::max(mostValues / elementCount(part.inputs[0].extents), batch),
                                        std::ssize(part.samples));
    const Batch all = batches.make(std::span(part.samples).first(count));
    for (const Node& input : inputs)
        storePreparedSamples(graph, input.id, all.inputs.at(interfaceName(input)));
}

DataSet openData(const DataArguments& arguments, const Graph& graph) {
    DataSet data = openDataSet(pathOf(arguments), dataInputsOf(graph), arguments.choices);
    for (const std::string& remark : data.remarks)
        printNotice("note", remark);
    return data;
}

} // namespace ty::app
