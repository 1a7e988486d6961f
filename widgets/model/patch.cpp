#include "widgets/model/patch.h"

namespace ty::ui {
namespace {

template <class Map, class Changes>
void collectChanges(const Map& from, const Map& to, Changes& changes) {
    for (const auto& [key, value] : from) {
        if (!to.contains(key))
            changes[key] = std::nullopt;
    }
    for (const auto& [key, value] : to) {
        if (const auto old = from.find(key); old == from.end() || old->second != value)
            changes[key] = value;
    }
}

template <class Changes, class Map>
void applyChanges(const Changes& changes, Map& map) {
    for (const auto& [key, value] : changes) {
        if (value)
            map[key] = *value;
        else
            map.erase(key);
    }
}

} // namespace

Patch Patch::between(const Model& from, const Model& to) {
    Patch patch;
    for (const Node& node : from.graph.nodes()) {
        if (!to.graph.contains(node.id))
            patch.nodes[node.id] = std::nullopt;
    }
    for (const Node& node : to.graph.nodes()) {
        // Snapshots share the nodes that were not touched, so most need no comparing.
        const Node* old = from.graph.contains(node.id) ? &from.graph.node(node.id) : nullptr;
        if (old != &node && (!old || *old != node))
            patch.nodes[node.id] = node;
    }
    collectChanges(from.graph.weights(), to.graph.weights(), patch.weights);
    collectChanges(from.positions, to.positions, patch.positions);
    collectChanges(from.notes, to.notes, patch.notes);
    collectChanges(from.bends, to.bends, patch.bends);
    return patch;
}

void Patch::applyTo(Model& model) const {
    std::set<NodeId> removed;
    for (const auto& [id, node] : nodes) {
        if (node)
            model.graph.put(*node);
        else
            removed.insert(id);
    }
    model.graph.remove(removed);
    for (const auto& [name, weight] : weights) {
        if (weight)
            model.graph.setWeight(name, *weight);
        else
            model.graph.removeWeight(name);
    }
    applyChanges(positions, model.positions);
    applyChanges(notes, model.notes);
    applyChanges(bends, model.bends);
}

} // namespace ty::ui
