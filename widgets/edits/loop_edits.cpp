#include "widgets/edits/loop_edits.h"

#include "engine/analysis/body_analysis.h"
#include "engine/ir/bodies.h"
#include "engine/layout/grid.h"

#include <algorithm>

namespace ty::ui {
namespace {

constexpr std::int64_t maxTypedCarried = 64;

void storeCarriedCount(Graph& graph, NodeId loop, std::int64_t count) {
    graph.update(loop, [&](Node& node) { node.attributes["carried"] = count; });
}

/// The number of carried pairs: the Loop's attribute, limited to the ports that the body has.
std::int64_t pairCount(const Graph& graph, NodeId loop) {
    const Body body = bodyOf(graph, loop);
    const auto present = std::min(std::ssize(body.inputs) - firstCarriedPort, std::ssize(body.outputs) - 1);
    return std::max<std::int64_t>(std::min<std::int64_t>(carriedCount(graph.node(loop)), present), 0);
}

/// Places `added` to the right of `others` on the canvas, and makes it number `index` in the port order.
void insertPort(Model& model, NodeId added, const std::vector<NodeId>& others, std::int64_t index) {
    if (!others.empty()) {
        const Position last =
            model.positions[std::ranges::max(others, {}, [&](NodeId id) { return model.positions[id].x; })];
        model.positions[added] = {last.x + columnPitch, last.y};
    }
    for (const NodeId later : others | std::views::drop(index)) {
        const Position position = model.positions[later];
        model.positions[movePortToEnd(model.graph, later)] = position;
    }
}

} // namespace

void setCarriedCount(Model& model, NodeId loop, std::int64_t count) {
    if (count < 0 || count > maxTypedCarried)
        fail("a Loop can be set to carry from 0 to {} values", maxTypedCarried);
    Graph& graph = model.graph;
    for (std::int64_t pairs = pairCount(graph, loop); pairs != count;) {
        const Body body = bodyOf(graph, loop);
        if (pairs > count) {
            --pairs;
            removeWithPorts(graph, {body.inputs[firstCarriedPort + pairs], body.outputs[1 + pairs]});
            continue;
        }
        const NodeId input = addBodyInput(graph, loop, "value");
        insertPort(model, input, body.inputs, firstCarriedPort + pairs);
        insertPort(model, addBodyOutput(graph, loop, "next", Value{input, 0}), body.outputs, 1 + pairs);
        ++pairs;
    }
    storeCarriedCount(graph, loop, count);
}

void removeKeepingPairs(Graph& graph, std::set<NodeId> ids) {
    const NodeId loop = ids.empty() ? topLevel : graph.node(*ids.begin()).parent;
    if (loop != topLevel && graph.node(loop).is(own::loop)) {
        const Body body = bodyOf(graph, loop);
        const auto refuseIfChosen = [&](NodeId id) {
            if (ids.contains(id))
                fail("Every Loop has the port '{}', so it cannot be deleted.",
                     localName(graph, graph.node(id)));
        };
        std::ranges::for_each(body.inputs | std::views::take(firstCarriedPort), refuseIfChosen);
        std::ranges::for_each(body.outputs | std::views::take(1), refuseIfChosen);
        const std::int64_t pairs = pairCount(graph, loop);
        for (std::int64_t index = 0; index < pairs; ++index) {
            const std::array pair{body.inputs[firstCarriedPort + index], body.outputs[1 + index]};
            if (ids.contains(pair[0]) || ids.contains(pair[1])) {
                ids.insert(pair.begin(), pair.end());
                storeCarriedCount(graph, loop, carriedCount(graph.node(loop)) - 1);
            }
        }
    }
    removeWithPorts(graph, ids);
}

} // namespace ty::ui
