#include "widgets/canvas/pause_marks.h"

#include "engine/ir/bodies.h"
#include "widgets/common/plain_text.h"

namespace ty::ui {
namespace {

/// A delta that is too large to print still shows that it has come by.
QString markedWith(const QString& sign, const std::string& text) {
    return text.empty() ? sign : sign + " " + toQt(text);
}

} // namespace

std::map<NodeId, HaltMarks> haltMarksOf(const Halt& halt, const Graph& graph, NodeId scope) {
    std::map<NodeId, HaltMarks> marks;
    for (const NodeId id : graph.childrenOf(scope))
        marks[id].isPending = !halt.place.isBackward;
    const auto forShown = [&](const std::vector<NodeId>& ids, const auto& mark) {
        for (const NodeId id : ids) {
            if (const std::optional<NodeId> shown = ancestorIn(graph, scope, id))
                mark(marks.at(*shown));
        }
    };
    forShown(halt.doneNodes, [](HaltMarks& done) { done.isPending = false; });
    forShown(halt.nodes, [](HaltMarks& current) { current = {.isCurrent = true}; });

    for (const auto& [inlet, text] : halt.deltas) {
        const auto reader = marks.find(inlet.node);
        if (reader == marks.end())
            continue;
        if (const std::string* weight = graph.node(inlet.node).boundWeight(inlet.port))
            reader->second.weightDeltas << "∇ " + toQt(*weight) + (text.empty() ? "" : " = " + toQt(text));
        else
            reader->second.deltas[inlet.port] = markedWith("∇", text);
    }
    for (const auto& [value, text] : halt.sums) {
        if (const auto producer = marks.find(value.node); producer != marks.end())
            producer->second.sums[value.port] = markedWith("Σ∇", text);
    }
    return marks;
}

} // namespace ty::ui
