#include "app/commands/study_commands.h"

#include "app/commands/terminal.h"

namespace ty::app {

JobObserver terminalObserver() {
    return {[](double done) { showProgress(done < 1 ? std::format("{:.0f}%", 100 * done) : ""); },
            [](const Texts& notes) { printNotices("note", notes); }};
}

StudiedModel studiedModelOf(Graph graph, const ModelArguments& arguments) {
    InputChoices inputs = choicesWithFiles(graph, arguments);
    return {std::move(graph), arguments.settings, std::move(inputs)};
}

} // namespace ty::app
