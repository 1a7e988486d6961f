#include "app/commands/commands.h"
#include "app/commands/remote_model.h"
#include "app/commands/terminal.h"
#include "engine/core/literal.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/interface.h"
#include "engine/profile/tensor_digest.h"

namespace ty::app {
namespace {

constexpr std::int64_t maxPrintedElements = 16;

void printOutput(const std::string& name, const Tensor& tensor) {
    printLine(std::format("{}: {}", name, toString(tensor.type())));
    if (tensor.type().isTable()) {
        const std::vector<Tensor> entries = tensor.entries();
        for (std::int64_t index = 0; index < std::min(tensor.size(), maxPrintedElements); ++index)
            printOutput(std::format("{}[{}]", name, index), entries[index]);
        return;
    }
    if (tensor.size() == 0)
        return;
    const bool isPrinted = tensor.size() <= maxPrintedElements && isShortEnoughToType(tensor);
    if (isPrinted)
        printLine("  " + formatLiteral(tensor, tensor.element()));
    const TensorStatistics statistics = statisticsOf(tensor);
    if (tensor.element() == ElementType::String) {
        if (!isPrinted)
            printLine(std::format("  from {} to {} bytes long", statistics.min, statistics.max));
    } else if (tensor.size() > 1) {
        printLine(std::format("  min {:.6g}, max {:.6g} at {}, mean {:.6g}, std {:.6g}, NaN {}, infinite {}",
                              statistics.min, statistics.max, statistics.largestAt, statistics.mean,
                              statistics.deviation, statistics.nans, statistics.infinities));
    }
}

std::vector<std::pair<std::string, Tensor>> runHere(Graph graph, const ModelArguments& model) {
    Session session = openSession(std::move(graph), model);
    session.run();
    std::vector<std::pair<std::string, Tensor>> results;
    results.reserve(session.outputs().size());
    for (const Session::Output& output : session.outputs())
        results.emplace_back(output.name, session.output(results.size()));
    return results;
}

} // namespace

void run(const ModelArguments& model, const RunArguments& arguments) {
    Graph graph = openModel(model, model.host.empty()).graph;
    std::set<std::string> optionals;
    for (const Node* output : graph.nodesOf("Output")) {
        if (ops::isOptional(*output))
            optionals.insert(interfaceName(*output));
    }
    // All are fetched first, so that a dead output leaves no partial set of files.
    const auto results =
        model.host.empty() ? runHere(std::move(graph), model) : RemoteModel(std::move(graph), model).run();

    const Path& folder = arguments.outputFolder;
    if (std::error_code failure;
        !folder.empty() && !std::filesystem::create_directories(folder, failure) && failure)
        fail("{}: cannot make this folder: {}", folder.string(), failure.message());
    for (std::size_t index = 0; index < results.size(); ++index) {
        const auto& [name, tensor] = results[index];
        printOutput(name, tensor);
        if (!folder.empty())
            saveTensor(folder / std::format("output_{}.{}", index, arguments.format), tensor, name,
                       optionals.contains(name));
    }
}

} // namespace ty::app
