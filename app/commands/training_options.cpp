#include "app/commands/training_options.h"

namespace ty::app {
namespace {

constexpr std::int64_t mostOfAnyCount = 1'000'000'000;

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

void addOptimizerOptions(CLI::App& command, TrainingSettings& settings) {
    Optimizer& optimizer = settings.optimizer;
    addChoice(command, "--optimizer", optimizer.kind, optimizerNames, "How gradients become changes");
    addNumber(command, "--lr", optimizer.rate, 0, 1e30, "The learning rate");
    addNumber(command, "--momentum", optimizer.momentum, 0, 0.9999, "SGD's momentum, or Adam's first beta");
    addNumber(command, "--weight-decay", optimizer.weightDecay, 0, 1e3, "As in PyTorch, for every parameter");
    addNumber(command, "--clip", optimizer.clipNorm, 0, 1e30,
              "The largest norm of all gradients together; 0 means no clipping");
    addChoice(command, "--schedule", settings.schedule, scheduleNames, "How the rate falls");
    addNumber(command, "--step-epochs", settings.stepEpochs, 1, mostOfAnyCount,
              "How often the step schedule lowers it");
    addNumber(command, "--step-factor", settings.stepFactor, 0, 1,
              "What the step schedule multiplies the rate by");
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

void addTrainingOptions(CLI::App& command, TrainArguments& arguments) {
    TrainingSettings& settings = arguments.settings;
    command.add_option("-o,--output", arguments.target, "The .tyard or .onnx file to write")
        ->type_name("OUT")
        ->required();
    addNumber(command, "--epochs", settings.epochs, 1, mostOfAnyCount, "How often it goes through the data");
    addNumber(command, "--batch", settings.batch, 1, mostOfAnyCount, "Samples in a step");
    command.add_option("--steps", arguments.mostSteps, "Stops after so many steps in all")
        ->check(CLI::PositiveNumber);
    addOptimizerOptions(command, settings);
    command.add_flag("!--no-shuffle", settings.shuffles, "Takes the samples in their order");
    command.add_flag("--reset", arguments.start.reseeds,
                     "Starts from seeded weights, in layers from the palette");
    command.add_flag("--normalize", arguments.start.standardises,
                     "Adds nodes that standardise each float input, and a table's target");
    command.add_flag("--flip", settings.augmentation.flips, "Mirrors half of the pictures");
    addNumber(command, "--crop", settings.augmentation.crop, 0, 1e4,
              "Shifts pictures by up to so many pixels");
    command
        .add_option("--freeze", arguments.frozen,
                    "A weight, node, module or scope to leave as it is; * is any letters")
        ->type_name("NAME")
        ->allow_extra_args(false);
    command
        .add_option("--unfreeze", arguments.unfrozen, "Trains a node or weight that is frozen or in doubt")
        ->type_name("NAME")
        ->allow_extra_args(false);
    command.add_flag("--fresh-norms", arguments.start.restoresNorms,
                     "Puts back the untrained batch norms that PyTorch's exporter fused away");
    command.add_flag("--resume", arguments.resumes, "Goes on from OUT.checkpoint");
    addNumber(command, "--checkpoint-seconds", arguments.checkpointSeconds, 0, 1e9,
              "Between checkpoints, besides one after each epoch");
    command.add_option("--json", arguments.report, "Writes each step's loss and each epoch's figures")
        ->type_name("FILE");
}

} // namespace ty::app
