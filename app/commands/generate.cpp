#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/media/sound.h"

#include <iostream>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace ty::app {
namespace {

/// A model must not send commands to a terminal. A pipe gets the text as it is.
void printAsItComes(std::string_view text) {
    static const bool isTerminal = ::isatty(STDOUT_FILENO) == 1;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of("\n\t"), text.size());
        std::cout << (isTerminal ? printable(text.substr(0, end)) : std::string(text.substr(0, end)))
                  << text.substr(end, 1);
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    if (!std::cout.flush())
        fail("standard output could not be written");
}

Json reportOf(const Generation& result) {
    Integers ids;
    std::ranges::transform(result.tokens, std::back_inserter(ids), &GeneratedToken::id);
    return {{"prompt_tokens", result.prompt},
            {"tokens", ids},
            {"text", result.text()},
            {"first_token_ms", result.firstTokenNs() / 1e6},
            {"prefill_tokens_per_s", result.promptTokensPerSecond()},
            {"decode_tokens_per_s", result.newTokensPerSecond()},
            {"total_ms", static_cast<double>(result.totalNs) / 1e6},
            {"cache_bytes", result.cacheBytes}};
}

} // namespace

void generate(const ModelArguments& model, const GenerateArguments& arguments) {
    Model opened = openModel(model, ModelUse::RunningOnce);
    GenerateJob job = arguments.job;
    if (!arguments.sound.empty())
        job.sound = withErrorContext(arguments.sound.string(), [&] {
            std::string content = readFile(arguments.sound);
            lengthOfSound(content, leastSampleRate); // Its errors then name the file.
            return content;
        });
    job.graph = std::move(opened.graph);
    job.settings = model.settings;
    job.model = generationSettingsOf(opened.metadata);

    const Generation result = runJob(job, [](const Generation& news) { printAsItComes(news.text()); });
    printLine();
    std::cout.flush();
    if (result.end == GenerationEnd::FullContext)
        printNotice("warning", std::format("the model's context of {} is full",
                                           formatCount(job.model.contextLength, "token")));
    else if (result.end == GenerationEnd::MostTokens && !job.ignoresEnd)
        printNotice("note", "the text had not ended; --tokens allows more");
    printNotice("note", result.describeSpeed());
    if (!arguments.report.empty())
        writeReport(arguments.report, reportOf(result));
}

} // namespace ty::app
