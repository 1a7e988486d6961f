#pragma once

#include "engine/io/model_file.h"
#include "engine/session/session.h"
#include "engine/session/watch.h"

/// Each command prints its result, and throws Error when the model or data is at fault.
namespace ty::app {

/// What the commands that compile a model have in common.
struct ModelArguments {
    Path model;
    RunSettings settings;
    InputChoices choices; ///< Shapes and dimensions. The tensors are still in their files.
    std::map<std::string, Path> inputFiles;
    Path inputFolder;
    Path weightsFile;
    Texts taps;
    Texts gradients;
    std::string objective;
};

struct CheckArguments {
    bool showPlan = false;
    bool showIr = false;
};

struct RunArguments {
    Path outputFolder;
    std::string format = "npy";
};

struct ProfileArguments {
    std::int64_t runs = 0;
    double seconds = 0;
    bool measuresCeilings = false;
    std::map<std::string_view, Path> files; ///< By their format's flag.
};

struct ConvertArguments {
    Path target;
    Texts outputs;
};

struct RenderArguments {
    Path target;
    std::string inside;
    bool unfolded = false;
};

void check(const ModelArguments& model, const CheckArguments& arguments);
void run(const ModelArguments& model, const RunArguments& arguments);
void profile(const ModelArguments& model, const ProfileArguments& arguments);
void convert(const ModelArguments& model, const ConvertArguments& arguments);
void render(const ModelArguments& model, const RenderArguments& arguments);
void printOperatorReference();

/// Serves the window over standard input and output, until that input ends.
void serveAsWorker();

/// Opens the model, loads other weights into it, and fits its constants to the shapes that are asked for.
/// Says on standard error what that changed.
Model openModel(const ModelArguments& arguments);

/// The values that --tap names, and then the gradients that --grad does.
std::vector<Subject> appendedSubjects(const Graph& graph, const ModelArguments& arguments);

/// Reads the input files, compiles the graph, and says on standard error what was assumed.
Session openSession(Graph graph, const ModelArguments& arguments);

} // namespace ty::app
