#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/core/text.h"
#include "engine/data/inputs/input_files.h"
#include "engine/data/inputs/text_inputs.h"
#include "engine/session/lookup.h"

namespace ty::app {
namespace {

std::optional<Path> numberedInput(const Path& folder, std::size_t index) {
    for (const char* extension : {"pb", "npy"}) {
        if (Path path = folder / std::format("input_{}.{}", index, extension); std::filesystem::exists(path))
            return path;
    }
    return std::nullopt;
}

/// A file named with -i takes precedence over the --inputs folder, and over an array with the input's name
/// inside another input's file.
std::map<std::string, Path> inputFilesOf(const Graph& graph, const ModelArguments& arguments) {
    std::map<std::string, Path> files = arguments.inputFiles;
    const Path& folder = arguments.inputFolder;
    if (folder.empty()) {
        for (const auto& [name, file] : arguments.inputFiles) {
            for (const Node* other : otherInputsIn(file, graph, inputNamed(graph, name)))
                files.emplace(interfaceName(*other), file);
        }
        return files;
    }
    if (!std::filesystem::is_directory(folder))
        fail("{}: there is no such folder", folder.string());
    std::size_t index = 0;
    for (const Node* input : graph.nodesOf(own::input)) {
        if (input->hasInput(0))
            continue;
        if (const std::optional<Path> path = numberedInput(folder, index))
            files.emplace(interfaceName(*input), *path);
        else if (!files.contains(interfaceName(*input)))
            fail("{0}: it has no input_{1}.pb or input_{1}.npy, for the input '{2}'", folder.string(), index,
                 interfaceName(*input));
        ++index;
    }
    if (const std::optional<Path> extra = numberedInput(folder, index))
        fail("{}: the model has only {} without a default", extra->string(),
             formatCount(static_cast<std::int64_t>(index), "input"));
    return files;
}

std::optional<GradientRequest> gradientRequestOf(const Graph& graph, const ModelArguments& arguments) {
    if (arguments.gradients.empty())
        return std::nullopt;
    GradientRequest request{
        withErrorContext("--of", [&] { return findObjective(graph, arguments.objective); })};
    for (const std::string& name : arguments.gradients)
        request.sources.push_back(withErrorContext("--grad", [&] { return findSource(graph, name); }));
    return request;
}

} // namespace

InputChoices choicesWithFiles(const Graph& graph, const ModelArguments& arguments) {
    InputChoices choices = arguments.choices;
    Graph shaped = graph; // A CSV table is arranged in the shape that was asked for.
    applyShapes(shaped, choices);
    if (!arguments.texts.empty()) {
        TextInputs typed = withErrorContext("--text", [&] { return inputsForText(shaped, arguments.texts); });
        choices.tensors.merge(typed.tensors);
        printNotice("note", typed.remark);
    }
    for (const auto& [name, path] : inputFilesOf(graph, arguments)) {
        const InputData data = readInput({path}, inputNamed(shaped, name));
        (data.arePictures ? choices.pictures : choices.tensors)[name] = data.tensor;
        if (!data.remark.empty())
            printNotice("note", std::format("{}: {}", path.string(), data.remark));
    }
    return choices;
}

std::vector<TensorRef> appendedTensors(const Graph& graph, const ModelArguments& arguments) {
    std::vector<TensorRef> tensorRefs;
    for (const std::string& name : arguments.taps)
        tensorRefs.push_back({findValue(graph, name)});
    if (const std::optional<GradientRequest> request = gradientRequestOf(graph, arguments)) {
        for (const Source& source : request->sources)
            tensorRefs.push_back({source, request->objective});
    }
    return tensorRefs;
}

void warnOfPrecision(const RunSettings& settings, const RunConditions& conditions) {
    printNotice("warning", conditions.precisionWarning());
    if (conditions.precision != nameOf(settings.precision))
        printNotice("warning", "training, gradients and the reference back end stay in f32");
}

SessionOptions sessionOptionsOf(const Graph& graph, const ModelArguments& arguments) {
    SessionOptions options{arguments.settings, choicesWithFiles(graph, arguments)};
    for (const std::string& name : arguments.taps)
        options.taps.push_back(findValue(graph, name));
    options.gradients = gradientRequestOf(graph, arguments);
    options.compilesOnce = true;
    options.sharesProgram = arguments.sharesProgram;
    return options;
}

Session openSession(Graph graph, const ModelArguments& arguments) {
    const SessionOptions options = sessionOptionsOf(graph, arguments);
    Session session(std::move(graph), options);
    printNotice("warning", session.gradientWarning());
    warnOfPrecision(arguments.settings, session.conditions());
    printAssumptions(session.feed().assumptions);
    return session;
}

} // namespace ty::app
