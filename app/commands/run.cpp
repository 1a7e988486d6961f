#include "app/commands/commands.h"
#include "app/commands/own_inputs.h"
#include "app/commands/remote_model.h"
#include "app/commands/shown_results.h"
#include "app/commands/terminal.h"
#include "engine/core/text.h"
#include "engine/data/sample_runs.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/control/interface.h"
#include "engine/session/lookup.h"
#include "engine/session/sample_runner.h"
#include "engine/session/session_answers.h"

namespace ty::app {
namespace {

void writeAnswerFiles(const std::map<Path, std::string>& files, const OwnInputs& inputs) {
    for (const auto& [path, content] : files) {
        inputs.requireSafeOutputs({path});
        withErrorContext(path.string(), [&] { replaceFile(path, {content}); });
    }
}

NamedResults runHere(Graph graph, const ModelArguments& model, InputValues& inputs) {
    Session session = openSession(std::move(graph), model);
    session.run();
    inputs = session.feed().samples.front();
    NamedResults results;
    results.reserve(session.outputs().size());
    for (const SessionOutput& output : session.outputs())
        results.emplace_back(output.name, session.output(results.size()));
    return results;
}

/// The graph's Inputs and Outputs, so that its weights can be freed while it runs.
Graph interfaceOf(const Graph& graph) {
    Graph interface;
    for (const Node& node : graph.nodes()) {
        if (node.is(own::input) || node.is(own::output))
            interface.put({.id = node.id,
                           .name = node.name,
                           .op = node.op,
                           .domain = node.domain,
                           .attributes = node.attributes});
    }
    return interface;
}

void makeFolder(const Path& folder) {
    if (std::error_code failure;
        !folder.empty() && !std::filesystem::create_directories(folder, failure) && failure)
        fail("{}: cannot make this folder: {}", folder.string(), failure.message());
}

/// Returns one sample's slice of each output, keeping a batch axis of size 1.
NamedResults outputsOfSlot(const Session& session, std::int64_t slot, std::int64_t batch) {
    NamedResults outputs;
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
        InputValues fed;
        for (const auto& [input, tensor] : run.inputs)
            fed.emplace(inputNamed(graph, input).id, tensor);
        for (std::int64_t slot = 0; const auto& [place, name, index] : run.samples) {
            const ShownResults shown(
                graph, withErrorContext(place, [&] { return outputsOfSlot(session, slot++, run.batch); }),
                fed, place);
            // cat.jpg and cat.png must not share a file.
            Path file = arguments.outputFolder / Path(name).replace_extension(".npz");
            while (!written.insert(file).second)
                file = file.parent_path() /
                       (file.stem().string() + "_" + name.extension().string().erase(0, 1) + ".npz");
            if (written.size() <= mostSamplesPrinted) {
                printLine(place);
                shown.print();
            }
            if (arguments.outputFolder.empty())
                continue;
            inputs.requireSafeOutputs({file});
            makeFolder(file.parent_path());
            saveNpz(file, shown.results());
            writeAnswerFiles(shown.answerFiles([&](std::size_t output) {
                return std::format("{}_output_{}", Path(file).replace_extension().string(), output);
            }),
                             inputs);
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
    const Graph interface = interfaceOf(graph);
    const std::vector<const Node*> outputs = interface.nodesOf(own::output);
    InputValues fed;
    // All are fetched first, so that a dead output leaves no partial set of files.
    const NamedResults results = model.host.empty() ? runHere(std::move(graph), model, fed)
                                                    : RemoteModel(std::move(graph), model).run();
    const std::optional<FedPicture> picture = pictureAmong(interface, fed);
    const auto photo =
        picture ? model.inputFiles.find(interfaceName(*picture->input)) : model.inputFiles.end();
    const ShownResults shown(interface, results, fed,
                             photo == model.inputFiles.end() ? Path() : photo->second);

    const Path& folder = arguments.outputFolder;
    std::vector<Path> files;
    for (std::size_t index = 0; !folder.empty() && index < results.size(); ++index)
        files.push_back(folder / std::format("output_{}.{}", index, arguments.format));
    const OwnInputs inputs(model, {});
    inputs.requireSafeOutputs(files);
    makeFolder(folder);
    shown.print();
    for (std::size_t index = 0; index < files.size(); ++index)
        saveTensor(files[index], results[index].second, results[index].first,
                   index < outputs.size() && ops::isOptional(*outputs[index]));
    if (!folder.empty())
        writeAnswerFiles(shown.answerFiles([&](std::size_t index) {
            return Path(files[index]).replace_extension().string();
        }),
                         inputs);
}

} // namespace ty::app
