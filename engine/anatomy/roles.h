#pragma once

#include "engine/ir/graph.h"

#include <array>

namespace ty {

/// What a node does in a transformer.
enum class Role : std::uint8_t { Embedding, Attention, FeedForward, Norm, Head, Other };

/// Indexed by Role.
inline constexpr std::array<std::string_view, 6> roleNames{"embedding", "attention", "feed-forward",
                                                           "norms",     "head",      "other"};

inline std::string_view nameOf(Role role) { return roleNames.at(static_cast<std::size_t>(role)); }

/// Empty unless the model has a transformer's layers.
using NodeRoles = std::map<NodeId, Role>;

inline Role roleOf(const NodeRoles& roles, NodeId id) {
    const auto found = roles.find(id);
    return found == roles.end() ? Role::Other : found->second;
}

} // namespace ty
