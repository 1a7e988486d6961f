#include "widgets/edits/module_edits.h"

#include "engine/edit/collapsed_groups.h"
#include "engine/edit/modules.h"
#include "engine/edit/named_settings.h"
#include "engine/edit/repeats.h"
#include "engine/ir/bodies.h"
#include "engine/model/name_scopes.h"
#include "engine/ops/builtin.h"
#include "widgets/edits/placement.h"
#include "widgets/edits/pruning_edits.h"

namespace ty::ui {
namespace {

/// Drops the positions that collapsing or expanding has made stale, so that those nodes are laid out again.
/// Notes move out of the old collapsed groups. Nodes inside ordinary modules keep their positions.
void dropStalePositions(const Model& before, Model& model) {
    const Graph& graph = model.graph;
    const auto wasCollapsedGroup = [&](NodeId id) {
        return id != topLevel && isCollapsedGroup(before.graph.node(id));
    };
    for (Note& note : model.notes | std::views::values) {
        while (wasCollapsedGroup(note.parent))
            note.parent = before.graph.node(note.parent).parent;
    }
    std::set<NodeId> redrawn{topLevel};
    for (const Node& node : before.graph.nodes() | std::views::filter(isCollapsedGroup))
        redrawn.insert(node.parent);
    std::erase_if(model.positions, [&](const auto& entry) {
        if (!graph.contains(entry.first))
            return true;
        const NodeId parent = graph.node(entry.first).parent;
        return redrawn.contains(parent) || isCollapsedGroup(graph.node(parent));
    });
    std::erase_if(model.bends,
                  [&](const auto& entry) { return !model.positions.contains(entry.first.node); });
}

std::set<NodeId> selectionToGroup(const Document& document) {
    std::set<NodeId> ids = document.selection().nodes;
    std::erase_if(ids, [&](NodeId id) { return isInterface(document.graph().node(id)); });
    if (ids.empty())
        fail("Select the nodes to group first. Inputs and outputs stay outside.");
    return ids;
}

NodeId groupInPlace(Model& model, const std::set<NodeId>& ids) {
    const QRect bounds = boundsOf(model, ids);
    const NodeId module = groupNodes(model.graph, ids);
    model.positions[module] =
        model.positions.at(std::ranges::min(ids, {}, [&](NodeId id) { return model.positions.at(id).y; }));
    const Body body = bodyOf(model.graph, module);
    for (const auto& [ports, y] : {std::pair{body.inputs, bounds.top() - rowPitch},
                                   {body.outputs, bounds.top() + bounds.height() - nodeHeight + rowPitch}}) {
        for (int index = 0; index < std::ssize(ports); ++index)
            model.positions[ports[index]] = {bounds.left() + index * columnPitch, y};
    }
    return module;
}

} // namespace

NodeId selectedModule(const Document& document) {
    const std::optional<NodeId> id = document.selection().soleNode();
    if (!id || !document.graph().node(*id).is(own::module))
        fail("Select one module first.");
    return *id;
}

void groupSelection(Document& document) {
    const std::set<NodeId> ids = selectionToGroup(document);
    NodeId module{};
    document.edit("group", [&](Model& model) { module = groupInPlace(model, ids); });
    document.select({{module}});
}

void repeatSelection(Document& document) {
    const std::set<NodeId> ids = selectionToGroup(document);
    const Node& first = document.graph().node(*ids.begin());
    const bool isOneModule = ids.size() == 1 && first.is(own::module) && !isRepeat(first);
    NodeId repeat{};
    document.edit("repeat", [&](Model& model) {
        const NodeId module = isOneModule ? first.id : groupInPlace(model, ids);
        repeat = repeatModule(model.graph, builtinOperators(), module);
        model.positions[repeat] = model.positions.at(module);
    });
    document.select({{repeat}});
}

void ungroupSelection(Document& document) {
    const NodeId module = selectedModule(document);
    std::set<NodeId> freed;
    document.edit("ungroup", [&](Model& model) {
        const std::vector<NodeId> neighbours = siblingsOf(model.graph, module);
        freed = ungroupModule(model.graph, module);
        if (freed.empty())
            return;
        const Position top = model.positions.at(
            std::ranges::min(freed, {}, [&](NodeId id) { return model.positions.at(id).y; }));
        const auto move = [&, place = model.positions.at(module)](Position& position) {
            position = {position.x - top.x + place.x, position.y - top.y + place.y};
        };
        for (const NodeId id : freed)
            move(model.positions.at(id));
        for (Note& note : model.notes | std::views::values) {
            if (note.parent == module) {
                note.parent = document.scope();
                move(note.position);
            }
        }
        const auto isCovered = [&](NodeId neighbour) {
            return std::ranges::any_of(freed, [&](NodeId id) {
                return boxOf(model.positions.at(id)).intersects(boxOf(model.positions.at(neighbour)));
            });
        };
        if (std::ranges::any_of(neighbours, isCovered))
            makeRoom(model, neighbours, boundsOf(model, freed));
    });
    document.select({freed});
}

void addInstanceOfSelection(Document& document) {
    const NodeId original = selectedModule(document);
    NodeId instance{};
    document.edit("add instance", [&](Model& model) {
        const std::vector<NodeId> neighbours = siblingsOf(model.graph, original);
        instance = addInstance(model.graph, builtinOperators(), original);
        for (const auto& [id, twin] : counterparts(model.graph, original, instance))
            model.positions[twin] = model.positions.at(id);
        const Position above = model.positions.at(original);
        makeRoom(model, neighbours, boxOf(model.positions[instance] = {above.x, above.y + rowPitch}));
    });
    document.select({{instance}});
}

void collapseAll(Document& document) {
    document.enter(topLevel);
    document.edit("collapse", [&](Model& model) {
        ty::expandAllGroups(model.graph);
        collapseModel(model);
        if (std::ranges::none_of(model.graph.nodes(), isCollapsedGroup))
            fail("There is nothing to collapse: no four nodes in a row have names that start alike, as "
                 "layer1/… "
                 "do.");
        dropStalePositions(document.model(), model);
    });
}

void expandAllGroups(Document& document) {
    if (std::ranges::none_of(document.graph().nodes(), isCollapsedGroup))
        fail("Nothing is collapsed. Ungroup takes a module apart.");
    document.enter(topLevel);
    document.edit("expand", [&](Model& model) {
        ty::expandAllGroups(model.graph);
        dropStalePositions(document.model(), model);
    });
}

void applyToAllInstances(Document& document, NodeId id) {
    const auto copy = [&](Model& model, const std::vector<NodeId>& /*unpruned*/) {
        propagateSettings(model.graph, builtinOperators(), id);
        followSettings(model.graph, builtinOperators());
    };
    const AttributeSpec* width = widthAttributeOf(document, id);
    const bool isPlain = width && !document.graph().node(id).expressions.contains(width->name);
    setKeepingWeights(document, "apply to all instances", counterpartsOf(document.graph(), id),
                      isPlain ? width->name : "", widthOf(document, id), copy);
}

} // namespace ty::ui
