#include "app/commands/command_line.h"

#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/core/text.h"

#include "app/commands/training_options.h"
#include "widgets/model/profile_formats.h"
#include <CLI/CLI.hpp>

namespace ty::app {
namespace {

constexpr int exitFault = 1;
constexpr int exitUsage = 2;
constexpr int maxThreads = 1024;
constexpr int maxBatch = 1 << 24;
constexpr double maxProfileSeconds = 1e6;

using PairTaker = std::function<void(const std::string& name, const std::string& value)>;

/// A repeatable option of the form NAME=VALUE.
void addPairOption(CLI::App& command, const std::string& flag, const std::string& form,
                   const std::string& help, const PairTaker& take) {
    const auto takeAll = [=](const Texts& pairs) {
        std::set<std::string> seen;
        for (const std::string& pair : pairs) {
            const std::size_t equals = pair.find('=');
            if (equals == 0 || equals == std::string::npos)
                throw CLI::ValidationError(flag, std::format("expected {}, got '{}'", form, pair));
            if (!seen.insert(pair.substr(0, equals)).second)
                throw CLI::ValidationError(flag, std::format("'{}' is given twice", pair.substr(0, equals)));
            try {
                take(pair.substr(0, equals), pair.substr(equals + 1));
            } catch (const Error& error) {
                throw CLI::ValidationError(flag, error.what());
            }
        }
    };
    command.add_option_function<Texts>(flag, takeAll, help)->type_name(form)->allow_extra_args(false);
}

/// What changes the model itself.
void addModelOptions(CLI::App& command, ModelArguments& arguments) {
    command.add_option("--weights", arguments.weightsFile, "Loads weights by name from a .safetensors file")
        ->type_name("FILE");
    addPairOption(command, "--shape", "NAME=1x3x224x224", "Sets an input's shape",
                  [&](const std::string& input, const std::string& shape) {
                      arguments.choices.shapes[input] = parseShape(shape);
                  });
    addPairOption(command, "--dim", "NAME=N", "Sets a symbolic dimension in all inputs",
                  [&](const std::string& symbol, const std::string& text) {
                      const std::int64_t size = parseNumber<std::int64_t>(text).value_or(-1);
                      if (size < 0)
                          fail("'{}' is not a size", text);
                      arguments.choices.dims[symbol] = size;
                  });
}

std::string optimisationNames() {
    return join(optimisationRows, ", ", [](const OptimisationRow& row) { return std::string(row.name); }) +
           " or all";
}

CLI::App& addModelCommand(CLI::App& app, const std::string& name, const std::string& help,
                          ModelArguments& arguments) {
    CLI::App& command = *app.add_subcommand(name, help);
    command.add_option("MODEL", arguments.model, "A .tyard document or an .onnx file")->required();
    addModelOptions(command, arguments);
    command
        .add_option("--threads", arguments.settings.threads, "How many threads run it; all cores by default")
        ->check(CLI::Range(1, maxThreads));
    const auto setBackend = [&](const std::string& backend) {
        arguments.settings.backend = backend == "onednn" ? BackendKind::OneDnn : BackendKind::Reference;
    };
    command
        .add_option_function<std::string>("--backend", setBackend,
                                          "The reference runs plain, unfused kernels")
        ->check(CLI::IsMember({"onednn", "reference"}));
    const auto switchOff = [&](const Texts& names) {
        for (const std::string& optimisation : names) {
            if (!arguments.settings.optimisations.switchOff(optimisation))
                throw CLI::ValidationError(
                    "--without", std::format("'{}' is not one of {}", optimisation, optimisationNames()));
        }
    };
    command
        .add_option_function<Texts>("--without", switchOff,
                                    "Switches optimisations off: " + optimisationNames())
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    return command;
}

CLI::App& addRunningCommand(CLI::App& app, const std::string& name, const std::string& help,
                            ModelArguments& arguments) {
    CLI::App& command = addModelCommand(app, name, help, arguments);
    const auto setPhase = [&](const std::string& phase) {
        arguments.settings.phase = phase == "training" ? Phase::Training : Phase::Inference;
    };
    command
        .add_option_function<std::string>(
            "--phase", setPhase, "In training, batch norm uses the batch's statistics and dropout drops")
        ->check(CLI::IsMember({"inference", "training"}));
    CLI::Option* gradients =
        command
            .add_option("--grad", arguments.gradients,
                        "Appends the gradient of the first output's sum with respect to an input or weight")
            ->type_name("NAME")
            ->allow_extra_args(false);
    command
        .add_option("--of", arguments.objective,
                    "Differentiates another output's sum, or one element; [max] is the largest")
        ->type_name("NAME[I,J]")
        ->needs(gradients);
    return command;
}

void addInputOptions(CLI::App& command, ModelArguments& arguments) {
    addPairOption(
        command, "-i,--input", "NAME=FILE",
        "One input: .npy, .npz, .safetensors, .pb, CSV or a picture; for a string, any file",
        [&](const std::string& input, const std::string& file) { arguments.inputFiles[input] = file; });
    command
        .add_option("--inputs", arguments.inputFolder, "A folder of input_0.pb, input_1.pb, ... (or .npy)")
        ->type_name("DIR");
    command.add_option("--tap", arguments.taps, "Appends an inner value to the outputs")
        ->type_name("NAME")
        ->allow_extra_args(false);
}

/// Owns what the options are parsed into. Each command's callback runs it.
class CommandLine {
public:
    explicit CommandLine(const WindowOpener& openWindow) {
        app_.set_version_flag("--version", "Tensoryard " TENSORYARD_VERSION);
        app_.require_subcommand(0, 1);
        addWindow(openWindow);
        addCheck();
        addRun();
        addProfile();
        addTrain();
        addEvaluate();
        addConvert();
        addRender();
        app_.add_subcommand("operators", "Prints the operator reference")->callback(printOperatorReference);
        app_.add_subcommand("worker")->group("")->callback(serveAsWorker);
    }

    int parseAndRun(int argc, char** argv) {
        try {
            app_.parse(argc, argv);
            return status_;
        } catch (const CLI::ParseError& error) {
            return app_.exit(error) == 0 ? 0 : exitUsage;
        }
    }

private:
    void addWindow(const WindowOpener& openWindow) {
        app_.add_option("MODEL", opened_,
                        "A .tyard document, an .onnx file or a .tyrec recording to open in the window");
        app_.callback([this, openWindow] {
            const bool hasCommand = !app_.get_subcommands().empty();
            if (!opened_.empty() && !opened_.has_extension() && !std::filesystem::exists(opened_))
                throw CLI::ValidationError(
                    std::format("'{}' is neither a command nor a model", printable(opened_.string())));
            if (!hasCommand)
                status_ = openWindow(opened_.empty() ? std::nullopt : std::optional(opened_));
        });
    }

    void addCheck() {
        CLI::App& command =
            addRunningCommand(app_, "check", "Lists problems, shapes, parameters and FLOPs", model_);
        command.add_flag("--plan", check_.showPlan, "Prints the compiled steps too");
        command.add_flag("--ir", check_.showIr, "Prints the graph as text, in place of the table");
        command.callback([this] { check(model_, check_); });
    }

    void addRun() {
        CLI::App& command = addRunningCommand(app_, "run", "Runs once and summarises each output", model_);
        addInputOptions(command, model_);
        command.add_option("-o,--output", run_.outputFolder, "Writes output_0.npy, output_1.npy, ... there")
            ->type_name("DIR");
        command.add_option("--format", run_.format, "The output files' format")
            ->check(CLI::IsMember({"npy", "pb", "safetensors", "csv"}));
        command.callback([this] { run(model_, run_); });
    }

    void addProfile() {
        CLI::App& command =
            addRunningCommand(app_, "profile", "Times each step, or reports a .tyrec recording", model_);
        addInputOptions(command, model_);
        CLI::Option* runs =
            command.add_option("--runs", profile_.runs, "Runs of each kind: without step timers, and with")
                ->check(CLI::PositiveNumber);
        command.add_option("--seconds", profile_.seconds, "How long to measure; 2 by default")
            ->check(CLI::Range(1e-6, maxProfileSeconds))
            ->excludes(runs);
        command.add_flag("--roofline", profile_.measuresCeilings,
                         "Measures the machine's ceilings, and says what bounds each step");
        for (const ui::ProfileFormat& format : ui::profileFormats)
            command
                .add_option(std::string(format.flag), profile_.files[format.flag], std::string(format.title))
                ->type_name("FILE");
        addDataOptions(command, wholeData_);
        command
            .add_flag("--train", profile_.timesTraining,
                      "Times a training step with Adam: forward, backward and update")
            ->excludes("--grad", "--tap", "--phase");
        command.add_option("--batch", model_.choices.batch, "For inputs whose batch is open")
            ->check(CLI::Range(1, maxBatch));
        command.callback([this] { profile(model_, wholeData_, profile_); });
    }

    void addTrain() {
        CLI::App& command = addModelCommand(app_, "train", "Trains a model on a data set", model_);
        addDataOptions(command, trainingData_)->required();
        addTrainingOptions(command, train_);
        command.callback([this] { status_ = train(model_, trainingData_, train_); });
    }

    void addEvaluate() {
        CLI::App& command =
            addModelCommand(app_, "evaluate", "Measures accuracy, latency and each branch's share", model_);
        addDataOptions(command, wholeData_)->required();
        command.add_option("--batch", evaluate_.batch, "Samples in a run; 1 by default")
            ->check(CLI::Range(1, maxBatch));
        command.add_option("--json", evaluate_.report, "Writes the figures and the confusion matrix")
            ->type_name("FILE");
        command.callback([this] { evaluate(model_, wholeData_, evaluate_); });
    }

    void addConvert() {
        CLI::App& command = *app_.add_subcommand(
            "convert", "Writes a model as .onnx or .tyard, or its weights as .safetensors");
        command.add_option("IN", model_.model, "An .onnx file or a .tyard document")->required();
        command.add_option("OUT", convert_.target, "The .onnx, .tyard or .safetensors file to write")
            ->required();
        command
            .add_option("--outputs", convert_.outputs,
                        "Cuts the model at these values, which become its outputs")
            ->type_name("A,B")
            ->delimiter(',')
            ->allow_extra_args(false);
        addModelOptions(command, model_);
        command.callback([this] { convert(model_, convert_); });
    }

    void addRender() {
        CLI::App& command = *app_.add_subcommand("render", "Draws the graph as SVG, PNG or PDF");
        command.add_option("MODEL", model_.model, "A .tyard document or an .onnx file")->required();
        command.add_option("-o,--output", render_.target, "The .svg, .png or .pdf file to write")
            ->type_name("FILE")
            ->required();
        command.add_option("--inside", render_.inside, "Draws the body of this module or loop")
            ->type_name("NODE");
        command.add_flag("--unfolded", render_.unfolded,
                         "Draws every node of an import, not folded by names");
        addModelOptions(command, model_);
        command.callback([this] { render(model_, render_); });
    }

    CLI::App app_{"Design, run and profile neural networks on the CPU. Without a command, opens the window.",
                  "tensoryard"};
    Path opened_;
    ModelArguments model_;
    CheckArguments check_;
    RunArguments run_;
    ProfileArguments profile_;
    DataArguments trainingData_;
    DataArguments wholeData_{.choices = {.testShare = 0}};
    TrainArguments train_;
    EvaluateArguments evaluate_;
    ConvertArguments convert_;
    RenderArguments render_;
    int status_ = 0;
};

} // namespace

int runCommandLine(int argc, char** argv, const WindowOpener& openWindow) {
    try {
        return CommandLine(openWindow).parseAndRun(argc, argv);
    } catch (const std::bad_alloc&) {
        printNotice("error", "there is not enough memory for this model");
    } catch (const std::exception& error) {
        printNotice("error", error.what());
    }
    return exitFault;
}

} // namespace ty::app
