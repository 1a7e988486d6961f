#include "engine/train/training_options.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::array<std::string_view, 2> noAndYes{"no", "yes"};

/// `field` takes the settings, const or not, and returns a reference to one of them.
TrainingOption numberOption(const char* name, auto field, double least, double most, const char* help) {
    using Number = std::remove_reference_t<decltype(field(std::declval<TrainingSettings&>()))>;
    constexpr bool isWhole = std::is_integral_v<Number>;
    const auto set = [=](TrainingSettings& settings, const std::string& text) {
        const std::optional<Number> number = parseNumber<Number>(trimmed(text));
        if (!number)
            fail("'{}' is not a {}", text, isWhole ? "whole number" : "number");
        if (!(static_cast<double>(*number) >= least && static_cast<double>(*number) <= most))
            fail("{} is not from {} to {}", *number, least, most);
        field(settings) = *number;
    };
    return {name, help, isWhole ? "INT" : "FLOAT",
            [=](const TrainingSettings& settings) { return std::format("{}", field(settings)); }, set};
}

/// The field's values are indices into `names`.
TrainingOption choiceOption(const char* name, auto field, std::span<const std::string_view> names,
                            const char* help) {
    using Choice = std::remove_reference_t<decltype(field(std::declval<TrainingSettings&>()))>;
    const auto set = [=](TrainingSettings& settings, const std::string& text) {
        const auto found = std::ranges::find(names, text);
        if (found == names.end())
            fail("'{}' is not one of {}", text, join(names, ", "));
        field(settings) = static_cast<Choice>(found - names.begin());
    };
    const auto get = [=](const TrainingSettings& settings) {
        return std::string(names[static_cast<std::size_t>(field(settings))]);
    };
    return {name, help, std::is_same_v<Choice, bool> ? "" : join(names, "|"), get, set};
}

} // namespace

const std::vector<TrainingOption>& trainingOptions() {
    constexpr double anyCount = 1e9;
    // clang-format off
    static const std::vector<TrainingOption> all{
        numberOption("epochs", [](auto& s) -> auto& { return s.epochs; }, 1, anyCount,
                     "How often it goes through the data"),
        numberOption("batch", [](auto& s) -> auto& { return s.batch; }, 1, anyCount, "Samples in a step"),
        choiceOption("optimizer", [](auto& s) -> auto& { return s.optimizer.kind; }, optimizerNames,
                     "How gradients become changes"),
        numberOption("lr", [](auto& s) -> auto& { return s.optimizer.rate; }, 0, 1e30, "The learning rate"),
        numberOption("momentum", [](auto& s) -> auto& { return s.optimizer.momentum; }, 0, 0.9999,
                     "SGD's momentum, or Adam's first beta"),
        numberOption("weight-decay", [](auto& s) -> auto& { return s.optimizer.weightDecay; }, 0, 1e3,
                     "As in PyTorch, for every parameter"),
        numberOption("clip", [](auto& s) -> auto& { return s.optimizer.clipNorm; }, 0, 1e30,
                     "The largest norm of all gradients together; 0 means no clipping"),
        choiceOption("schedule", [](auto& s) -> auto& { return s.schedule; }, scheduleNames, 
                     "How the rate falls; auto also finds the rate"),
        numberOption("step-epochs", [](auto& s) -> auto& { return s.stepEpochs; }, 1, anyCount,
                     "How often the step schedule lowers it"),
        numberOption("step-factor", [](auto& s) -> auto& { return s.stepFactor; }, 0, 1,
                     "What the step schedule multiplies the rate by"),
        choiceOption("shuffle", [](auto& s) -> auto& { return s.shuffles; }, noAndYes,
                     "Takes the samples in another order in each epoch"),
        choiceOption("flip", [](auto& s) -> auto& { return s.augmentation.flips; }, noAndYes,
                     "Mirrors half of the pictures"),
        numberOption("crop", [](auto& s) -> auto& { return s.augmentation.crop; }, 0, 1e4,
                     "Shifts pictures by up to so many pixels")};
    // clang-format on
    return all;
}

const TrainingOption* findTrainingOption(std::string_view name) {
    const auto found = std::ranges::find(trainingOptions(), name, &TrainingOption::name);
    return found == trainingOptions().end() ? nullptr : &*found;
}

OptionValues optionValuesOf(const TrainingSettings& settings) {
    OptionValues values;
    for (const TrainingOption& option : trainingOptions())
        values[option.name] = option.get(settings);
    return values;
}

void setOptions(TrainingSettings& settings, const OptionValues& values) {
    for (const auto& [name, value] : values) {
        const TrainingOption* option = findTrainingOption(name);
        if (!option)
            fail("'{}' is not a training option", name);
        withErrorContext(name, [&] { option->set(settings, value); });
    }
}

} // namespace ty
