#include "app/commands/generate_options.h"

namespace ty::app {

void addGenerateOptions(CLI::App& command, GenerateArguments& arguments) {
    constexpr double largestFactor = 100;
    GenerateJob& job = arguments.job;
    CLI::App& input = *command.add_option_group("What it starts from")->require_option(1);
    input.add_option("--prompt", job.prompt, "The text to continue, or with --chat a message");
    CLI::Option* audio =
        input.add_option("--audio", arguments.sound, "A sound file, for a speech model")->type_name("FILE");
    command.add_flag("--chat", job.isChat, "Wraps the prompt in the model's chat template")->excludes(audio);
    command
        .add_option("--language", job.language,
                    "The sound's language, such as en; by default the model tells")
        ->type_name("CODE")
        ->needs(audio);
    command
        .add_option("--tokens", job.mostTokens,
                    std::format("At most this many new tokens; by default {}, or a whole transcript",
                                usualMostTokens))
        ->check(CLI::Range(1, maxBatch));
    command.add_flag("--ignore-end", job.ignoresEnd, "Goes on past the end token, for timing");

    SamplingChoices& sampling = job.sampling;
    command
        .add_option("--temperature", sampling.temperature, "Draws tokens at random; higher is more varied")
        ->check(CLI::Range(0.0, largestFactor));
    command.add_option("--top-k", sampling.topK, "Draws among this many of the likeliest tokens")
        ->check(CLI::Range(1, maxBatch));
    command
        .add_option("--top-p", sampling.topP, "Draws among the likeliest tokens that reach this probability")
        ->check(CLI::Range(0.0, 1.0));
    command
        .add_option("--repetition-penalty", sampling.repetitionPenalty,
                    "Above 1, tokens that the text has are less likely")
        ->check(CLI::Range(1 / largestFactor, largestFactor));
    command.add_option("--seed", sampling.seed, "For the draws; 0 by default");
    command.add_option("--json", arguments.report, "Writes the tokens, the text and the speeds")
        ->type_name("FILE");
}

} // namespace ty::app
