#include "app/commands/commands.h"
#include "app/commands/own_inputs.h"
#include "app/commands/remote_model.h"
#include "app/commands/terminal.h"
#include "engine/core/literal.h"
#include "engine/core/text.h"
#include "engine/data/sample_runs.h"
#include "engine/inspect/tensor_digest.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/control/interface.h"
#include "engine/session/lookup.h"
#include "engine/session/sample_runner.h"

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
    for (const SessionOutput& output : session.outputs())
        results.emplace_back(output.name, session.output(results.size()));
    return results;
}

void makeFolder(const Path& folder) {
    if (std::error_code failure;
        !folder.empty() && !std::filesystem::create_directories(folder, failure) && failure)
        fail("{}: cannot make this folder: {}", folder.string(), failure.message());
}

/// Returns one sample's slice of each output, keeping a batch axis of size 1.
std::vector<std::pair<std::string, Tensor>> outputsOfSlot(const Session& session, std::int64_t slot,
                                                          std::int64_t batch) {
    std::vector<std::pair<std::string, Tensor>> outputs;
    for (const SessionOutput& output : session.outputs()) {
        Tensor values = session.output(outputs.size());
        if (batch > 1) {
            Extents extents = values.extents();
            if (!isNumber(values.element()) || extents.empty() || std::exchange(extents[0], 1) != batch)
                fail("{} is {}, so it has no row for each of the batch's {} samples; give the input a batch "
                     "of 1 "
                     "with --shape",
                     output.name, toString(values.type()), batch);
            const std::size_t bytes = values.bytes().size() / batch;
            values =
                Tensor::fromBytes(values.element(), extents, values.bytes().subspan(slot * bytes, bytes));
        }
        outputs.emplace_back(output.name, values);
    }
    return outputs;
}

} // namespace

void runOnData(const ModelArguments& model, const DataSource& data, const RunArguments& arguments) {
    constexpr std::size_t mostSamplesPrinted = 3;
    Graph graph = openModel(model).graph;
    applyShapes(graph, model.choices);
    const SampleRuns runs = runsOf(openData(data, graph, DataPurpose::Running).tested(), dataInputsOf(graph));
    SessionOptions options{model.settings};
    for (const std::string& name : model.taps)
        options.taps.push_back(findValue(graph, name));
    SampleRunner runner(graph, options);
    const OwnInputs inputs(model, data);
    std::set<Path> written;
    for (std::size_t at = 0, count = runs.size(); at < count; ++at) {
        const SampleRun run = runs.at(at);
        const Session& session =
            *withErrorContext(run.samples[0].place, [&] { return &runner.run(run.inputs); });
        for (std::int64_t slot = 0; const auto& [place, name] : run.samples) {
            const auto outputs =
                withErrorContext(place, [&] { return outputsOfSlot(session, slot++, run.batch); });
            // cat.jpg and cat.png must not share a file.
            Path file = arguments.outputFolder / Path(name).replace_extension(".npz");
            while (!written.insert(file).second)
                file = file.parent_path() /
                       (file.stem().string() + "_" + name.extension().string().erase(0, 1) + ".npz");
            if (written.size() <= mostSamplesPrinted) {
                printLine(place);
                for (const auto& [output, values] : outputs)
                    printOutput(output, values);
            }
            if (arguments.outputFolder.empty())
                continue;
            inputs.requireSafeOutputs({file});
            makeFolder(file.parent_path());
            saveNpz(file, outputs);
        }
        showProgress(at < mostSamplesPrinted ? "" : std::format("{}%", 100 * at / count));
    }
    showProgress({});
    printLine(std::format("Ran {}; {}", formatCount(std::ssize(written), "sample"),
                          arguments.outputFolder.empty()
                              ? "-o writes their outputs"
                              : "their outputs are in " + arguments.outputFolder.string()));
}

void run(const ModelArguments& model, const RunArguments& arguments) {
    Graph graph = openModel(model, model.host.empty() ? ModelUse::RunningOnce : ModelUse::Using).graph;
    std::set<std::string> optionals;
    for (const Node* output : graph.nodesOf(own::output)) {
        if (ops::isOptional(*output))
            optionals.insert(interfaceName(*output));
    }
    // All are fetched first, so that a dead output leaves no partial set of files.
    const auto results =
        model.host.empty() ? runHere(std::move(graph), model) : RemoteModel(std::move(graph), model).run();

    const Path& folder = arguments.outputFolder;
    std::vector<Path> files;
    for (std::size_t index = 0; !folder.empty() && index < results.size(); ++index)
        files.push_back(folder / std::format("output_{}.{}", index, arguments.format));
    OwnInputs(model, {}).requireSafeOutputs(files);
    makeFolder(folder);
    for (std::size_t index = 0; index < results.size(); ++index) {
        const auto& [name, tensor] = results[index];
        printOutput(name, tensor);
        if (!folder.empty())
            saveTensor(files[index], tensor, name, optionals.contains(name));
    }
}

} // namespace ty::app
