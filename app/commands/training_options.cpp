#include "app/commands/training_options.h"

#include "app/commands/terminal.h"
#include "engine/train/training_options.h"

namespace ty::app {
namespace {

/// Adds an option for an enumeration whose values are indices into `names`.
template <class Enum>
void addChoice(CLI::App& command, const std::string& flag, Enum& chosen,
               std::span<const std::string_view> names, const std::string& help) {
    const Texts texts(names.begin(), names.end());
    const auto choose = [&chosen, texts](const std::string& name) {
        chosen = static_cast<Enum>(std::ranges::find(texts, name) - texts.begin());
    };
    command.add_option_function<std::string>(flag, choose, help)
        ->check(CLI::IsMember(texts))
        ->default_str(texts.at(static_cast<std::size_t>(chosen)));
}

/// CLI11's own range lets NaN through.
template <class Number>
void addNumber(CLI::App& command, const std::string& flag, Number& number, double least, double most,
               const std::string& help) {
    const auto take = [=, &number](Number given) {
        if (!(static_cast<double>(given) >= least && static_cast<double>(given) <= most))
            throw CLI::ValidationError(flag, std::format("{} is not from {} to {}", given, least, most));
        number = given;
    };
    command.add_option_function<Number>(flag, take, help)->default_str(std::format("{}", number));
}

} // namespace

CLI::Option* addDataOptions(CLI::App& command, DataSource& arguments) {
    CLI::Option* data = command
                            .add_option("--data", arguments.path,
                                        "A folder of IDX files, arrays, images, sounds or .npz samples; a "
                                        ".csv, .txt, .npy or .npz file; or sample")
                            ->type_name("PATH");
    command
        .add_option("--label", arguments.choices.columns.label,
                    "The labels: a CSV column, an array, or a .npy file")
        ->type_name("NAME");
    ColumnChoices& columns = arguments.choices.columns;
    const auto addColumns = [&](const char* flag, Texts& names, const char* help) {
        command.add_option(flag, names, help)->type_name("NAME,...")->delimiter(',')->allow_extra_args(false);
    };
    addColumns("--ignore", columns.ignored, "CSV columns to leave out, by name or number");
    addColumns("--category", columns.categories, "CSV columns of numbers that are only codes");
    addColumns("--text-column", columns.texts, "The CSV column of sentences, or the two of pairs");
    command
        .add_option("--encoding", columns.encoding,
                    "Of a table or text that is not UTF-8, such as windows-1252")
        ->type_name("NAME");
    addNumber(command, "--test-share", arguments.choices.testShare, 0, 0.99,
              "Set aside where the data has no test part");
    addNumber(command, "--seed", arguments.choices.seed, 0, 2e19,
              "For the split, the order, augmentation and dropout");
    addChoice(command, "--loss", arguments.choices.loss, lossNames,
              "For a model without a loss node, on its first output");
    command
        .add_option("--class-axis", arguments.classAxis,
                    "The scores' axis of classes, where the labels do not tell it")
        ->type_name("AXIS");
    return data;
}

void addTrainingSettings(CLI::App& command, TrainingSettings& settings) {
    for (const TrainingOption& option : trainingOptions()) {
        const std::string flag = "--" + option.name;
        const auto take = [&option, &settings, flag](const std::string& text) {
            try {
                option.set(settings, text);
            } catch (const Error& error) {
                throw CLI::ValidationError(flag, printable(error.what()));
            }
        };
        if (!option.type.empty())
            command.add_option_function<std::string>(flag, take, option.help)
                ->type_name(option.type)
                ->default_str(option.get(settings));
    }
    command.add_flag("!--no-shuffle", settings.shuffles, "Takes the samples in their order");
    command.add_flag("--flip", settings.augmentation.flips, findTrainingOption("flip")->help);
}

void addFreezingOptions(CLI::App& command, Texts& frozen, Texts& unfrozen) {
    command
        .add_option("--freeze", frozen, "A weight, node, module or scope to leave as it is; * is any letters")
        ->type_name("NAME")
        ->allow_extra_args(false);
    command.add_option("--unfreeze", unfrozen, "Trains a node or weight that is frozen or in doubt")
        ->type_name("NAME")
        ->allow_extra_args(false);
}

CLI::Option* addRunsFolderOption(CLI::App& command, Path& folder) {
    return command.add_option("--runs-folder", folder, "Where runs are kept; MODEL.runs by default")
        ->type_name("DIR");
}

void settleTrainingOptions(const CLI::App& command, TrainArguments& arguments) {
    TrainingSettings& settings = arguments.settings;
    const bool statesRate = command.count("--lr") > 0;
    if (statesRate && settings.schedule == RateSchedule::Auto)
        throw CLI::ValidationError("--lr", "the auto schedule finds its own rate");
    arguments.start.hasTeacher = !settings.teacher.empty();
    if (arguments.start.hasTeacher && !statesRate && command.count("--schedule") == 0 &&
        settings.optimizer.kind != OptimizerKind::Sgd)
        settings.schedule = RateSchedule::Auto;
}

void addTrainingOptions(CLI::App& command, TrainArguments& arguments) {
    TrainingSettings& settings = arguments.settings;
    command.add_option("-o,--output", arguments.target, "The .tyard or .onnx file to write")
        ->type_name("OUT")
        ->required();
    addTrainingSettings(command, settings);
    command
        .add_option("--teacher", settings.teacher,
                    "Learns this model's answers, so labels are optional; the schedule is then auto")
        ->type_name("MODEL");
    command.add_option("--steps", arguments.mostSteps, "Stops after so many steps in all")
        ->check(CLI::PositiveNumber);
    command.add_flag("--reset", arguments.start.reseeds,
                     "Starts from seeded weights, in layers from the palette");
    command.add_flag("--normalize", arguments.start.standardises,
                     "Adds nodes that standardise each float input, and a table's target");
    addFreezingOptions(command, arguments.frozen, arguments.unfrozen);
    command.add_flag("--fresh-norms", arguments.start.restoresNorms,
                     "Puts back the untrained batch norms that PyTorch's exporter fused away");
    command.add_flag("--resume", arguments.resumes, "Goes on from OUT.checkpoint");
    addNumber(command, "--checkpoint-seconds", arguments.checkpointSeconds, 0, 1e9,
              "Between checkpoints, besides one after each epoch");
    command.add_flag("!--no-runs", arguments.keepsRun, "Does not keep this training as a run")
        ->excludes(addRunsFolderOption(command, arguments.runsFolder));
    command.add_option("--json", arguments.report, "Writes each step's loss and each epoch's figures")
        ->type_name("FILE");
}

} // namespace ty::app
