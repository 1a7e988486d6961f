#include "app/commands/command_line.h"

#include "app/commands/commands.h"
#include "app/commands/experiment_options.h"
#include "app/commands/generate_options.h"
#include "app/commands/model_options.h"
#include "app/commands/own_inputs.h"
#include "app/commands/shrink_options.h"
#include "app/commands/study_options.h"
#include "app/commands/terminal.h"
#include "app/commands/training_options.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/text.h"
#include "engine/distributed/process_group.h"
#include "engine/io/pytorch/code/code_export.h"
#include "engine/report/profile_formats.h"
#include "engine/worker/server.h"

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

namespace ty::app {
namespace {

constexpr int exitFault = 1;
constexpr int exitUsage = 2;

/// CLI11 takes a value in brackets, such as "[CLS] a, b [SEP]", for a list, unless each letter is doubled.
std::string verbatim(std::string_view argument) {
    const std::size_t start = argument.starts_with("--") ? argument.find('=') + 1 : 0;
    if (!argument.substr(start).starts_with('[') || !argument.ends_with(']'))
        return std::string(argument);
    std::string escaped(argument.substr(0, start));
    for (const char letter : argument.substr(start))
        escaped.append(2, letter);
    return escaped;
}

/// Owns what the options are parsed into. Each command's callback runs it.
class CommandLine {
public:
    explicit CommandLine(const Desktop& desktop) : desktop_(desktop) {
        app_.set_version_flag("--version", "Tensoryard " TENSORYARD_VERSION);
        app_.require_subcommand(0, 1);
        addWindow();
        addCheck();
        addRun();
        addProfile();
        addGenerate();
        addTrain();
        addSearch();
        addRuns();
        addEvaluate();
        addCompare();
        addSweep();
        addAdvise();
        addQuantize();
        addPrune();
        addShrink();
        addConvert();
        addRender();
        addTokenize();
        app_.add_subcommand("operators", "Prints the operator reference")->callback(printOperatorReference);
        addInstructionSetOption(*app_.add_subcommand("worker")->group("")->callback(serveAsWorker), model_);
        app_.parse_complete_callback([this] { joinProcessGroup(); });
    }

    int parseAndRun(int argc, char** argv) {
        Texts arguments;
        std::ranges::transform(std::span(argv, argc) | std::views::drop(1) | std::views::reverse,
                               std::back_inserter(arguments), verbatim);
        try {
            app_.parse(arguments);
            if (group_) {
                std::cout.flush(); // mpirun ends all processes when one exits with a status other than 0.
                group_->finish();
            }
            return status_;
        } catch (const CLI::ParseError& error) {
            if (error.get_exit_code() != 0)
                reportFailure(error.what());
            return app_.exit(error) == 0 ? 0 : exitUsage;
        }
    }

private:
    /// Says that the command shares its work among the processes of processGroup(). Under mpirun, any other
    /// would do the same work and write the same files in each of them.
    void allowMpirun(const CLI::App& command) { groupCommands_.insert(command.get_name()); }

    void joinProcessGroup() {
        const std::vector<CLI::App*> commands = app_.get_subcommands();
        const std::string name = commands.empty() ? "the window" : commands[0]->get_name();
        // A worker inherits mpirun's variables from whichever program started it.
        if (name == "worker")
            return;
        group_ = &processGroup();
        if (group_->size() > 1 && !groupCommands_.contains(name))
            throw UsageError(
                std::format("{} runs in one process, and mpirun started {}; run it without mpirun", name,
                            group_->size()));
        if (group_->size() > 1 && !commands.empty() && commands[0]->get_option_no_throw("--remote") &&
            commands[0]->count("--remote") > 0)
            throw UsageError("--remote runs a job in one process there; give mpirun its own list of hosts");
    }

    /// A document's data serves a study that is given no inputs of its own.
    void takeOwnData() {
        if (!wholeData_.path.empty() ||
            (model_.inputFiles.empty() && model_.inputFolder.empty() && model_.texts.empty()))
            wholeData_ = withOwnData(wholeData_, model_.model, false);
    }

    void addWindow() {
        app_.add_option("MODEL", window_.model, "A model or a .tyrec recording to open in the window");
        app_.add_flag("--follow-input", window_.followsInput)->group(""); // For Python's show().
        addRunSettings(app_, "--", [this](const auto& change) { change(model_.settings); });
        app_.callback([this] {
            const Path& model = window_.model;
            if (!model.empty() && !model.has_extension() && !std::filesystem::exists(model))
                throw CLI::ValidationError(
                    std::format("'{}' is neither a command nor a model", printable(model.string())));
            window_.settings = model_.settings;
            if (app_.get_subcommands().empty())
                status_ = desktop_.openWindow(window_);
        });
    }

    void addCheck() {
        CLI::App& command =
            addRunningCommand(app_, "check", "Lists problems, shapes, parameters and FLOPs", model_);
        command.remove_option(command.get_option("--overwrite"));
        command.add_flag("--plan", check_.showPlan, "Prints the compiled steps too");
        command.add_flag("--ir", check_.showIr, "Prints the graph as text, in place of the table");
        command.callback([this] { check(model_, check_); });
    }

    void addRun() {
        CLI::App& command = addRunningCommand(
            app_, "run", "Runs once and summarises each output, or runs every sample", model_);
        addInputOptions(command, model_);
        command
            .add_option(
                "-o,--output", run_.outputFolder,
                "Writes output_0.npy, output_1.npy, ... there, or with --data an .npz for each sample")
            ->type_name("DIR");
        command.add_option("--format", run_.format, "The output files' format")
            ->check(CLI::IsMember({"npy", "pb", "safetensors", "csv"}));
        addRemoteOption(command, model_).excludes("--grad");
        addDataOptions(command, wholeData_)
            ->excludes("--input", "--inputs", "--text", "--format", "--remote", "--grad");
        command.callback(
            [this] { wholeData_.path.empty() ? run(model_, run_) : runOnData(model_, wholeData_, run_); });
    }

    void addProfile() {
        CLI::App& command =
            addRunningCommand(app_, "profile", "Times each step, or reports a .tyrec recording", model_);
        addInputOptions(command, model_);
        CLI::Option* runs =
            command.add_option("--runs", profile_.runs, "Runs of each kind: without step timers, and with")
                ->check(CLI::PositiveNumber);
        command.add_option("--seconds", profile_.seconds, "How long to measure; 2 by default")
            ->check(CLI::Range(1e-6, maxSeconds))
            ->excludes(runs);
        command.add_flag("--roofline", profile_.measuresCeilings,
                         "Measures the machine's ceilings, and says what bounds each step");
        for (const ProfileFormat& format : profileFormats)
            command
                .add_option(std::string(format.flag), profile_.files[format.flag], std::string(format.title))
                ->type_name("FILE");
        addDataOptions(command, wholeData_);
        command
            .add_flag("--train", profile_.timesTraining,
                      "Times a training step with Adam: forward, backward and update")
            ->excludes("--grad", "--tap", "--phase", "--precision");
        command
            .add_option("--contexts", profile_.contexts,
                        "Also measures throughput, with this many contexts at once")
            ->check(CLI::Range(1, maxThreads))
            ->excludes("--train", "--runs");
        command.add_option("--batch", model_.choices.batch, "For inputs whose batch is open")
            ->check(CLI::Range(1, maxBatch));
        addRemoteOption(command, model_).excludes("--grad", "--train", "--tap", "--contexts");
        allowMpirun(command);
        command.callback([this] {
            if (processGroup().size() > 1 && !profile_.timesTraining)
                throw UsageError(
                    "under mpirun, profile times a training step; give --train, or run it without mpirun");
            const auto files = profile_.files | std::views::values;
            OwnInputs(model_, wholeData_).requireSafeOutputs({files.begin(), files.end()});
            profile(model_, wholeData_, profile_);
        });
    }

    void addGenerate() {
        CLI::App& command = addModelCommand(app_, "generate", "Writes text with a language model", model_);
        addGenerateOptions(command, generate_);
        command.callback([this] {
            OwnInputs(model_, {.path = generate_.sound}).requireSafeOutputs({generate_.report});
            generate(model_, generate_);
        });
    }

    void addTrain() {
        CLI::App& command = addModelCommand(app_, "train", "Trains a model on a data set", model_);
        addDataOptions(command, trainingData_);
        addTrainingOptions(command, train_);
        addRemoteOption(command, model_).excludes("--steps", "--no-runs", "--checkpoint-seconds");
        command.remove_option(command.get_option("--precision"));
        allowMpirun(command);
        command.callback([this, &command] {
            settleTrainingOptions(command, train_);
            trainingData_ = withOwnData(trainingData_, model_.model, true);
            OwnInputs(model_, trainingData_, train_.settings.teacher)
                .keepingModel(train_.target)
                .requireSafeOutputs({train_.target, train_.report, train_.target.string() + ".checkpoint"});
            if (model_.host.empty())
                status_ = train(model_, trainingData_, train_);
            else
                trainOnHost(model_, trainingData_, train_);
        });
    }

    void addSearch() {
        CLI::App& command =
            addModelCommand(app_, "search", "Trains variants of a model, and chooses the best", model_);
        addDataOptions(command, trainingData_);
        addSearchOptions(command, search_);
        allowMpirun(command);
        addRemoteOption(command, model_);
        command.remove_option(command.get_option("--precision"));
        command.callback([this] {
            trainingData_ = withOwnData(trainingData_, model_.model, true);
            OwnInputs(model_, trainingData_).requireSafeOutputs({search_.target, search_.report});
            status_ = search(model_, trainingData_, search_);
        });
    }

    void addRuns() {
        CLI::App& command =
            *app_.add_subcommand("runs", "Lists, compares, restores and exports kept trainings");
        addRunsOptions(command, runs_);
        command.add_flag("--overwrite", model_.overwrites, "Lets a result replace MODEL");
        command.callback([this] {
            model_.model = runs_.place;
            OwnInputs(model_, {}).requireSafeOutputs({runs_.target, runs_.table, runs_.report});
            runs(runs_);
        });
    }

    void addEvaluate() {
        CLI::App& command =
            addModelCommand(app_, "evaluate", "Measures accuracy, latency and each branch's share", model_);
        addDataOptions(command, wholeData_);
        command.add_option("--batch", evaluate_.batch, "Samples in a run; 1 by default")
            ->check(CLI::Range(1, maxBatch));
        command.add_option("--json", evaluate_.report, "Writes the figures and the confusion matrix")
            ->type_name("FILE");
        command.callback([this] {
            wholeData_ = withOwnData(wholeData_, model_.model, true);
            OwnInputs(model_, wholeData_).requireSafeOutputs({evaluate_.report});
            evaluate(model_, wholeData_, evaluate_);
        });
    }

    void addCompare() {
        CLI::App& command =
            addModelCommand(app_, "compare", "Compares two models, or two saved profiles", model_);
        addCompareOptions(command, model_, compare_);
        addRemoteOption(command, model_);
        addDataOptions(command, wholeData_);
        command.callback([this] {
            takeOwnData();
            OwnInputs(model_, wholeData_, compare_.other).requireSafeOutputs({compare_.report});
            status_ = compare(model_, wholeData_, compare_);
        });
    }

    void addSweep() {
        CLI::App& command =
            addModelCommand(app_, "sweep", "Measures every combination of some settings", model_);
        addSweepOptions(command, model_, sweep_);
        addRemoteOption(command, model_);
        addDataOptions(command, wholeData_);
        command.callback([this] {
            if (sweep_.axes.empty())
                throw CLI::ValidationError(
                    "give a list to sweep: --batch, --threads, --precision, --isa, --dim or --set");
            takeOwnData();
            OwnInputs(model_, wholeData_).requireSafeOutputs({sweep_.report, sweep_.table});
            sweep(model_, wholeData_, sweep_);
        });
    }

    void addAdvise() {
        CLI::App& command =
            addModelCommand(app_, "advise", "Says what to change, by the time at stake", model_);
        addAdviseOptions(command, model_, advise_);
        addDataOptions(command, wholeData_);
        command.callback([this] {
            takeOwnData();
            OwnInputs(model_, wholeData_).requireSafeOutputs({advise_.target, advise_.report});
            advise(model_, wholeData_, advise_);
        });
    }

    void addQuantize() {
        CLI::App& command = addModelCommand(
            app_, "quantize", "Makes an int8 or 4-bit model, and judges it on your data", model_);
        command.alias("quantise");
        addQuantizeOptions(command, quantize_);
        addRemoteOption(command, model_);
        addDataOptions(command, wholeData_);
        command.callback([this] {
            takeOwnData();
            OwnInputs(model_, wholeData_).requireSafeOutputs({quantize_.target, quantize_.report});
            status_ = quantize(model_, wholeData_, quantize_);
        });
    }

    void addPrune() {
        CLI::App& command = addModelCommand(
            app_, "prune", "Cuts a model and keeps its weights, or lists what can go", model_);
        addPruneOptions(command, prune_);
        addRemoteOption(command, model_);
        addDataOptions(command, wholeData_);
        command.callback([this] {
            takeOwnData();
            OwnInputs(model_, wholeData_).requireSafeOutputs({prune_.target, prune_.report});
            prune(model_, wholeData_, prune_);
        });
    }

    void addShrink() {
        CLI::App& command = addModelCommand(
            app_, "shrink", "Searches for a model that meets a budget of speed, size and loss", model_);
        addShrinkOptions(command, shrink_);
        addRemoteOption(command, model_);
        addDataOptions(command, wholeData_);
        command.callback([this] {
            takeOwnData();
            OwnInputs(model_, wholeData_).requireSafeOutputs({shrink_.target, shrink_.report});
            status_ = shrink(model_, wholeData_, shrink_);
        });
    }

    void addConvert() {
        CLI::App& command = *app_.add_subcommand(
            "convert", "Writes a model as .onnx, .tyard or PyTorch code, or its weights as .safetensors");
        command.add_option("IN", model_.model, modelHelp)->required();
        command.add_option("OUT", convert_.target, "The .onnx, .tyard, .py or .safetensors file to write")
            ->required();
        command
            .add_option("--outputs", convert_.outputs,
                        "Cuts the model at these values, which become its outputs")
            ->type_name("A,B")
            ->delimiter(',')
            ->allow_extra_args(false);
        command.add_flag("--raw-inputs", convert_.takesRawInputs,
                         "Writes the preprocessing as nodes, so that it takes raw pixels or columns");
        command.add_flag("--generation-loop", convert_.addsGenerationLoop,
                         "Puts a language model in a Loop with a Sample node");
        addModelOptions(command, model_);
        command.callback([this] {
            const bool isSameModel = convert_.outputs.empty() && !convert_.takesRawInputs &&
                                     !convert_.addsGenerationLoop && model_.weightsFile.empty() &&
                                     model_.namedSettings.empty() && model_.choices.shapes.empty() &&
                                     model_.choices.dims.empty();
            const bool isCode = extensionOf(convert_.target) == pytorchCodeExtension;
            OwnInputs(model_, {})
                .keepingModel(isSameModel ? convert_.target : Path())
                .requireSafeOutputs({convert_.target, isCode ? weightsBesideCode(convert_.target) : Path()});
            convert(model_, convert_);
        });
    }

    void addRender() {
        CLI::App& command = *app_.add_subcommand("render", "Draws the graph as SVG, PNG or PDF");
        command.add_option("MODEL", model_.model, modelHelp)->required();
        command.add_option("-o,--output", render_.target, "The .svg, .png or .pdf file to write")
            ->type_name("FILE")
            ->required();
        command.add_option("--inside", render_.inside, "Draws the body of this module or loop")
            ->type_name("NODE");
        command.add_flag("--unfolded", render_.expanded,
                         "Draws every node of an import, not collapsed by names");
        addModelOptions(command, model_);
        command.callback([this] {
            OwnInputs(model_, {}).requireSafeOutputs({render_.target});
            desktop_.render(model_, render_);
        });
    }

    void addTokenize() {
        CLI::App& command =
            *app_.add_subcommand("tokenize", "Shows the tokens that a tokenizer makes of some text");
        command.add_option("TOKENIZER", tokenize_.tokenizer, "A tokenizer.json, or its folder")->required();
        CLI::App& given = *command.add_option_group("Text")->require_option(1);
        given.add_option("--text", tokenize_.texts, "A sentence; give it twice for a pair")
            ->allow_extra_args(false);
        given
            .add_option("--jsonl", tokenize_.lines,
                        "A JSON string or pair on each line, answered by a line of JSON")
            ->type_name("FILE");
        command.add_option("--max-length", tokenize_.maxLength, "Cuts longer text short")
            ->check(CLI::PositiveNumber);
        command.callback([this] { tokenize(tokenize_); });
    }

    const Desktop& desktop_;
    CLI::App app_{"Design, run and profile neural networks on the CPU. Without a command, opens the window.",
                  "tensoryard"};
    WindowArguments window_;
    ModelArguments model_;
    CheckArguments check_;
    RunArguments run_;
    ProfileArguments profile_;
    GenerateArguments generate_;
    DataSource trainingData_;
    DataSource wholeData_{.choices = {.testShare = 0}};
    TrainArguments train_;
    SearchArguments search_;
    RunsArguments runs_;
    EvaluateArguments evaluate_;
    CompareArguments compare_;
    SweepArguments sweep_;
    AdviseArguments advise_;
    QuantizeArguments quantize_;
    PruneArguments prune_;
    ShrinkArguments shrink_;
    ConvertArguments convert_;
    RenderArguments render_;
    TokenizeArguments tokenize_;
    std::set<std::string> groupCommands_;
    ProcessGroup* group_ = nullptr;
    int status_ = 0;
};

} // namespace

int runCommandLine(int argc, char** argv, const Desktop& desktop) {
    std::signal(SIGXFSZ, SIG_IGN); // A write past the file size limit then fails as any other does.
    try {
        const int status = CommandLine(desktop).parseAndRun(argc, argv);
        if (!std::cout.flush())
            fail("standard output could not be written");
        return status;
    } catch (const UsageError& error) {
        printNotice("error", reportFailure(error.what()));
        return exitUsage;
    } catch (const std::bad_alloc&) {
        printNotice("error", reportFailure("there is not enough memory for this model"));
    } catch (const std::exception& error) {
        printNotice("error", reportFailure(error.what()));
    }
    return exitFault;
}

} // namespace ty::app
