#include "widgets/edits/conditional_edit.h"

#include "engine/core/literal.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "widgets/edits/placement.h"

#include <algorithm>

namespace ty::ui {
namespace {

/// The wires that cross the edge of a selection, by the value that they carry.
struct Crossings {
    std::map<Value, std::vector<InputRef>> entering;
    std::map<Value, std::vector<InputRef>> leaving;
};

Crossings crossingsOf(const Document& document, const std::set<NodeId>& ids) {
    const Graph& graph = document.graph();
    Crossings crossings;
    std::set<NodeId> unread = ids;
    for (const NodeId id : graph.childrenOf(document.scope())) {
        for (const int port : graph.node(id).wiredPorts()) {
            const Value value = *graph.node(id).wire(port);
            unread.erase(value.node);
            if (ids.contains(id) && !ids.contains(value.node) && !graph.node(value.node).is("Constant"))
                crossings.entering[value].push_back({id, port});
            else if (!ids.contains(id) && ids.contains(value.node))
                crossings.leaving[value].push_back({id, port});
        }
    }
    for (const NodeId id : unread) {
        if (!graph.node(id).outputs.empty())
            crossings.leaving.try_emplace({id, 0});
    }
    return crossings;
}

void requireWrappable(const Graph& graph, const std::set<NodeId>& ids, const Crossings& crossings) {
    if (crossings.entering.empty() || crossings.leaving.empty())
        fail("First select nodes that have a wired input. Inputs and outputs stay outside.");
    requireNothingBetween(graph, ids);
    for (const Value value : crossings.leaving | std::views::keys) {
        const std::set<NodeId> above = upstreamOf(graph, {value.node});
        const auto leadsToIt = [&](const std::vector<InputRef>& readers) {
            return std::ranges::any_of(readers, [&](InputRef reader) { return above.contains(reader.node); });
        };
        if (std::ranges::none_of(crossings.entering | std::views::values, leadsToIt))
            fail("{} reads nothing from outside the selection, so no Switch could stop it.",
                 graph.node(value.node).name);
    }
}

/// The entering value that replaces `result` on the false branch: the first of the same type, if there is
/// one.
std::optional<Value> inputOfSameType(const Analysis& analysis, const Crossings& crossings, Value result) {
    const ValueFacts* wanted = analysis.factsOf(result);
    for (const Value value : crossings.entering | std::views::keys) {
        if (const ValueFacts* facts = analysis.factsOf(value);
            !wanted || !facts || facts->type == wanted->type)
            return value;
    }
    return std::nullopt;
}

} // namespace

void makeConditional(Document& document) {
    std::set<NodeId> ids = document.selection().nodes;
    std::erase_if(ids, [&](NodeId id) { return isInterface(document.graph().node(id)); });
    const Crossings crossings = crossingsOf(document, ids);
    requireWrappable(document.graph(), ids, crossings);

    NodeId condition{};
    bool changesType = false;
    document.edit("make conditional", [&](Model& model) {
        constexpr int branchGap = rowPitch + 20;
        Graph& graph = model.graph;
        const NodeId scope = document.scope();
        const QRect bounds = boundsOf(model, ids);
        openGap(model, scope, bounds.bottom(), branchGap);
        openGap(model, scope, bounds.top(), branchGap + rowPitch);
        const auto add = [&](const char* type, Position wanted, const char* name = "") {
            const Position position = freePlace(model, scope, wanted);
            const NodeId id = addNode(graph, builtinOperators().get(type), name, scope);
            model.positions[id] = position;
            return id;
        };
        condition = add("Constant", {bounds.left() + columnPitch, bounds.top() - 10}, "condition");
        graph.update(condition,
                     [](Node& node) { node.attributes["value"] = parseLiteral("true", ElementType::Bool); });

        std::map<Value, NodeId> switches;
        for (const auto& [value, readers] : crossings.entering) {
            const NodeId fork = switches[value] = add("Switch", {bounds.left(), bounds.top() + rowPitch});
            graph.connect({fork, 0}, value);
            graph.connect({fork, 1}, Value{condition, 0});
            for (const InputRef reader : readers)
                graph.connect(reader, Value{fork, 1});
        }
        for (const auto& [value, readers] : crossings.leaving) {
            const std::optional<Value> like = inputOfSameType(document.analysis(), crossings, value);
            changesType = changesType || !like;
            const NodeId join =
                add("Merge", {bounds.left(), boundsOf(model, ids).bottom() + 1 + branchGap - nodeHeight});
            graph.connect({join, 0}, Value{like ? switches.at(*like) : switches.begin()->second, 0});
            graph.connect({join, 1}, value);
            for (const InputRef reader : readers)
                graph.connect(reader, Value{join, 0});
        }
    });
    document.select({{condition}});
    emit document.noticed(
        changesType ? "The branches give different shapes. Put a layer on the false one to make them alike."
                    : "They run while the condition is true. Wire a comparison in its place to decide for "
                      "each sample.");
}

} // namespace ty::ui
