#pragma once

#include "engine/ir/graph.h"

namespace ty::ui {

/// The class names for an Output's `count` scores, from its own "classes" attribute or else an Input's. Null
/// if no list has `count` names.
inline const Texts* classNamesOf(const Graph& graph, const Node& output, std::int64_t count) {
    std::vector<const Node*> holders = graph.nodesOf(own::input);
    holders.insert(holders.begin(), &output);
    for (const Node* holder : holders) {
        if (const auto* names = attributeOf<Texts>(*holder, "classes"); names && std::ssize(*names) == count)
            return names;
    }
    return nullptr;
}

} // namespace ty::ui
