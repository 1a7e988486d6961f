#include "app/commands/study_options.h"

#include "engine/backends/cpu/device.h"
#include "engine/core/os/process_limits.h"

namespace ty::app {
namespace {

void addReportOptions(CLI::App& command, StudyArguments& arguments, const std::string& secondsHelp) {
    command.add_option("--seconds", arguments.seconds, secondsHelp)->check(CLI::Range(1e-6, maxSeconds));
    command.add_option("--json", arguments.report, "Writes all the figures")->type_name("FILE");
}

void addStudyOptions(CLI::App& command, ModelArguments& model, StudyArguments& arguments,
                     const std::string& secondsHelp) {
    addInputOptions(command, model);
    command.remove_option(command.get_option("--tap"));
    addReportOptions(command, arguments, secondsHelp);
}

} // namespace

void addCompareOptions(CLI::App& command, ModelArguments& model, CompareArguments& arguments) {
    command.get_option("MODEL")->description("The baseline: a model, a recording, or a profile's JSON");
    command.add_option("OTHER", arguments.other, "What is compared with it")->required();
    addStudyOptions(command, model, arguments, "How long to time them; 4 by default");
    command.add_option("--batch", model.choices.batch, "For inputs whose batch is open")
        ->check(CLI::Range(1, maxBatch));
    command
        .add_option("--max-slowdown", arguments.maxSlowdownPercent,
                    "Fails if it is measurably slower, by more than this")
        ->type_name("PERCENT")
        ->check(CLI::NonNegativeNumber);
    command.add_option("--max-error", arguments.maxError, "Fails if an output's error is larger, or unknown")
        ->type_name("X")
        ->check(CLI::NonNegativeNumber);
    addRunSettings(*command.add_option_group("For the baseline alone"), "--baseline-",
                   [&](const auto& change) { arguments.baselineSettings.push_back(change); });
}

void addAdviseOptions(CLI::App& command, ModelArguments& model, AdviseArguments& arguments) {
    addStudyOptions(command, model, arguments,
                    "How long to profile, and to try each remedy; 2 and 4 by default");
    CLI::Option* tries =
        command.add_flag("--try", arguments.tries, "Measures each remedy in full, however slow the model is");
    command
        .add_option("-o,--output", arguments.target, "Writes the model with the edits that measurably gained")
        ->type_name("OUT")
        ->needs(tries);
}

void addQuantizeOptions(CLI::App& command, QuantizeArguments& arguments) {
    command.remove_option(command.get_option("--precision"));
    command.add_option("-o,--output", arguments.target, "The .onnx or .tyard file to write")
        ->type_name("OUT")
        ->required();
    command.add_option("--keep", arguments.job.keptInF32, "Leaves a node, or all inside a module, in f32")
        ->type_name("NODE")
        ->allow_extra_args(false);
    command
        .add_option("--samples", arguments.job.mostSamples,
                    "How many of the data's samples to use; by default 128 calibrate, and all are judged")
        ->check(CLI::Range(1, maxBatch));
    const auto setProducts = [&](const std::string& form) {
        arguments.job.productsAreDynamic = form == "dynamic";
    };
    command
        .add_option_function<std::string>(
            "--products", setProducts,
            "How matrix products find their input's range; dynamic by default with attention")
        ->check(CLI::IsMember({"static", "dynamic"}));
    command
        .add_option("--weight-bits", arguments.job.weightBits,
                    "4 makes block-quantised weights; 7 suits CPUs without VNNI, and is the default on one")
        ->check(CLI::IsMember({4, 7, 8}));
    CLI::Option* maxDrop =
        command
            .add_option(
                "--max-drop", arguments.job.maxDrop,
                "Keeps the fewest layers in f32 with which it loses at most so much accuracy, or agreement")
            ->type_name("POINTS")
            ->check(CLI::Range(0.001, 100.0));
    command
        .add_option("--minutes", arguments.job.minutes, "How long to search for those layers; 2 by default")
        ->check(CLI::Range(1e-6, maxSeconds / 60))
        ->needs(maxDrop);
    command.add_flag_callback(
        "--even-if-slower", [&] { arguments.job.isOnlyWhereFaster = false; },
        "Also quantises the layers that int8 slows down");
    command.add_flag_callback(
        "--no-bias-correction", [&] { arguments.job.correctsBias = false; }, "Leaves the biases as they are");
    addReportOptions(command, arguments, "How long to time both models; 2 by default");
}

void addSweepOptions(CLI::App& command, ModelArguments& model, SweepArguments& arguments) {
    for (const char* single : {"--threads", "--isa", "--dim", "--precision", "--set"})
        command.remove_option(command.get_option(single));
    const auto addList = [&](const std::string& name, SweepKind kind, const std::string& help) {
        const auto take = [=, &arguments](const Texts& values) {
            arguments.axes.push_back({kind, name, values});
        };
        return command.add_option_function<Texts>("--" + name, take, help)
            ->type_name("A,B,...")
            ->delimiter(',')
            ->allow_extra_args(false);
    };
    addList("isa", SweepKind::InstructionSet, "Instruction sets")
        ->check(CLI::IsMember(cpu::instructionSetCaps()));
    addList("precision", SweepKind::Precision, "Precisions")
        ->check(CLI::IsMember(Texts(precisionNames.begin(), precisionNames.end())));
    addList("threads", SweepKind::Threads, "Thread counts")->check(CLI::Range(1, maxThreads));
    addList("contexts", SweepKind::Contexts, "Numbers of contexts that run at once, as in a server")
        ->check(CLI::Range(1, maxThreads));
    addList("batch", SweepKind::Batch, "Batch sizes")->check(CLI::Range(1, maxBatch));
    addPairOption(command, "--dim", "NAME=A,B,...", "Sizes of a symbolic dimension",
                  [&](const std::string& name, const std::string& values) {
                      arguments.axes.push_back({SweepKind::Dimension, name, split(values, ',')});
                  });
    addPairOption(command, "--set", "NAME=A,B,...",
                  "Values of a named setting, of NODE.ATTRIBUTE, or of a constant that is one number",
                  [&](const std::string& name, const std::string& values) {
                      arguments.axes.push_back({SweepKind::Tunable, name, split(values, ',')});
                  });
    addStudyOptions(command, model, arguments, "How long to time each point; 1 by default");
    command.add_option("--csv", arguments.table, "Writes the table")->type_name("FILE");
}

} // namespace ty::app
