#include "engine/passes/resize/trial_graphs.h"

#include "engine/ir/weights.h"

#include <algorithm>

namespace ty {

std::optional<TrialGraphs> trialGraphsOf(const Graph& before, const Graph& after) {
    TrialGraphs trial{before, after};
    bool differs = false;
    for (const Node* input : before.nodesOf(own::input)) {
        const auto* oldShape = attributeOf<Shape>(*input, "shape");
        const auto* newShape =
            after.contains(input->id) ? attributeOf<Shape>(after.node(input->id), "shape") : nullptr;
        if (!oldShape || !newShape || oldShape->size() != newShape->size())
            continue;
        Shape was = *oldShape;
        Shape is = *newShape;
        for (std::size_t axis = 0; axis < was.size(); ++axis) {
            if (!was[axis].isKnown())
                was[axis] = is[axis] = is[axis].isKnown() ? is[axis] : Dim(axis == 0 ? 2 : 224);
        }
        differs = differs || was != is;
        if (was == *oldShape)
            continue;
        trial.before.update(input->id, [&](Node& node) { node.attributes["shape"] = was; });
        trial.after.update(input->id, [&](Node& node) { node.attributes["shape"] = is; });
        trial.areAsGiven = false;
    }
    if (!differs)
        return std::nullopt;
    const auto hasDefault = [](const Node* input) { return input->boundWeight(0) != nullptr; };
    for (Graph* graph : {&trial.before, &trial.after}) {
        if (std::ranges::any_of(graph->nodesOf(own::input), hasDefault)) {
            bindInputDefaults(*graph);
            trial.areAsGiven = false;
        }
    }
    return trial;
}

} // namespace ty
