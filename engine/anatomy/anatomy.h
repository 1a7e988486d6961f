#pragma once

#include "engine/anatomy/roles.h"
#include "engine/ir/operator.h"

namespace ty {

enum class PartKind : std::uint8_t {
    Stack, ///< Like layers, one after another.
    Layer,
    Attention,
    DotProduct, ///< From the product of queries and keys to that with the values.
    Rotary,
    FeedForward,
    Activation,
    Norm,
    Residual,
    Embedding,
    Masks, ///< What all layers read beside their input, such as masks and positions.
    Head,
};

/// The title of a layer's second attention, whose keys come from elsewhere.
inline constexpr std::string_view crossAttentionTitle = "Cross-attention";

/// An index into an Anatomy's parts.
using PartId = std::size_t;

/// Nodes that a paper would draw as one box.
struct Part {
    PartKind kind{};
    std::string title;
    Role role = Role::Other; ///< Other leaves it to the part around it.
    std::optional<PartId> parent;
};

/// The parts of a model, as its wiring shows them. Names count for nothing, and the bodies of Loops are left
/// out, unless they write text.
struct Anatomy {
    std::vector<Part> parts;
    std::map<NodeId, PartId> partOf; ///< The innermost one.

    /// The nodes outside the layers through which each layer's keys and values come and go.
    std::set<NodeId> cache;

    /// The weights of each attention, in order of execution. A Cached attention gives its own only on
    /// request.
    std::vector<Value> attentionMaps;

    std::optional<PartId> innermost(NodeId id) const;
    std::optional<PartId> outermost(NodeId id) const;

    /// The innermost part of this kind that holds the node.
    std::optional<PartId> around(NodeId id, PartKind kind) const;

    /// The innermost part that holds both.
    std::optional<PartId> common(std::optional<PartId> one, std::optional<PartId> other) const;

    /// Adds a part around these nodes, and around any parts that they are in already.
    PartId enclose(const std::set<NodeId>& ids, Part part);

    NodeRoles roles() const;
};

/// The graph may have errors.
Anatomy anatomyOf(const Graph& graph, const Registry& registry);

/// The same, but empty, at almost no cost, for a graph that cannot have attention.
Anatomy transformerAnatomyOf(const Graph& graph, const Registry& registry);

} // namespace ty
