#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/generate/generation_files.h"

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

} // namespace

void generate(const ModelArguments& model, const GenerateArguments& arguments) {
    Model opened = openModel(model, ModelUse::RunningOnce);
    GenerateJob job = arguments.job;
    if (!arguments.sound.empty())
        job.sound = readSpeech(arguments.sound);
    job.graph = std::move(opened.graph);
    job.settings = model.settings;
    job.model = generationSettingsOf(opened.metadata);

    const Generation result = runJob(job, [](const Generation& news) { printAsItComes(news.text()); });
    printLine();
    std::cout.flush();
    printNotice(result.end == GenerationEnd::FullContext ? "warning" : "note", describeEarlyEnd(job, result));
    printNotice("note", result.describeSpeed());
    if (!arguments.report.empty())
        writeReport(arguments.report, toJson(result));
}

} // namespace ty::app
