#include "app/commands/study_commands.h"

#include "app/commands/terminal.h"

namespace ty::app {

JobObserver terminalObserver() {
    return {[](double done) { showProgress(done < 1 ? std::format("{:.0f}%", 100 * done) : ""); },
            [](const Texts& notes) { printNotices("note", notes); }};
}

void saveEdited(const Path& target, Model model) {
    std::erase_if(model.positions, [&](const auto& entry) { return !model.graph.contains(entry.first); });
    std::erase_if(model.bends, [&](const auto& entry) {
        return !model.graph.contains(entry.first.node) ||
               !model.graph.node(entry.first.node).wire(entry.first.port);
    });
    printNotices("warning", saveModel(target, model));
}

StudiedModel studiedModelOf(Graph graph, const ModelArguments& arguments) {
    InputChoices inputs = choicesWithFiles(graph, arguments);
    return {std::move(graph), arguments.settings, std::move(inputs)};
}

} // namespace ty::app
