#include "widgets/canvas/pause_marks.h"

#include "engine/ir/bodies.h"
#include "widgets/common/plain_text.h"

namespace ty::ui {
namespace {

/// A gradient that is too large to print gets only the sign, to show that it has been computed.
QString markedWith(const QString& sign, const std::string& text) {
    return text.empty() ? sign : sign + " " + toQt(text);
}

} // namespace

std::map<NodeId, PauseMarks> pauseMarksOf(const Pause& pause, const Graph& graph, NodeId scope) {
    std::map<NodeId, PauseMarks> marks;
    for (const NodeId id : graph.childrenOf(scope))
        marks[id].isPending = !pause.position.isBackward;
    const auto forShown = [&](const std::vector<NodeId>& ids, const auto& mark) {
        for (const NodeId id : ids) {
            if (const std::optional<NodeId> shown = ancestorIn(graph, scope, id))
                mark(marks.at(*shown));
        }
    };
    forShown(pause.doneNodes, [](PauseMarks& done) { done.isPending = false; });
    forShown(pause.nodes, [](PauseMarks& current) { current = {.isCurrent = true}; });

    for (const auto& [inputRef, text] : pause.gradients) {
        const auto reader = marks.find(inputRef.node);
        if (reader == marks.end())
            continue;
        if (const std::string* weight = graph.node(inputRef.node).boundWeight(inputRef.port))
            reader->second.weightGradients << "∇ " + toQt(*weight) + (text.empty() ? "" : " = " + toQt(text));
        else
            reader->second.gradients[inputRef.port] = markedWith("∇", text);
    }
    for (const auto& [value, text] : pause.sums) {
        if (const auto producer = marks.find(value.node); producer != marks.end())
            producer->second.sums[value.port] = markedWith("Σ∇", text);
    }
    return marks;
}

} // namespace ty::ui
