#pragma once

#include "engine/analysis/analysis.h"
#include "engine/ir/channel_links.h"

namespace ty {

/// One axis of a value or of a weight.
struct ChannelAxis {
    Source source;
    int axis = 0;
    auto operator<=>(const ChannelAxis&) const = default;
};

/// For each axis that is narrowed, whether each position is removed.
using RemovedChannels = std::map<ChannelAxis, std::vector<bool>>;

/// A layer's channels, and all that must be removed with them. A unit is the least that can go: one channel,
/// or an attention head, or a group of a convolution.
struct Coupling {
    static constexpr std::int64_t noUnit = -1;

    NodeId layer{};
    ChannelAxis own; ///< The layer's output channels.
    std::int64_t units = 0;
    std::map<ChannelAxis, Integers> unitAt; ///< The unit of each position.

    std::int64_t channels() const { return std::ssize(unitAt.at(own)); }

    /// How many of the layer's channels each unit has.
    Integers unitSizes() const;
    void remove(std::span<const std::int64_t> removedUnits, RemovedChannels& removed) const;
};

/// A convolution or a product, with the axes on which it reads and gives channels.
struct ChannelLayer {
    NodeId id{};
    ChannelLinks::Projection projection;
    ChannelAxis input;
    ChannelAxis output;
    ChannelAxis weightInputs; ///< The axis of the weights that runs over input channels.
};

/// The links between channels that the operators' rules state, over a whole graph. Channels pass through
/// Modules, and stop at Loops.
class ChannelGraph {
public:
    struct StatedCount : ChannelLinks::StatedCount {
        NodeId node{};
        ChannelAxis axis;
    };

    ChannelGraph(const Graph& graph, const Registry& registry);

    /// The graph without Modules, to which all axes refer. Its nodes keep their ids. A weight that ports
    /// share only because their values are equal has a copy for each.
    const Graph& flat() const { return flat_; }
    const Analysis& analysis() const { return analysis_; }
    const Registry& registry() const { return registry_; }

    const std::map<NodeId, ChannelLayer>& layers() const { return layers_; }
    const std::vector<StatedCount>& statedCounts() const { return statedCounts_; } ///< Producers first.

    /// Throws Error, naming the node that keeps the layer's channels from being removed.
    Coupling couplingOf(NodeId layer) const;

    /// Those of all layers that can be narrowed, each once.
    std::vector<Coupling> couplings() const;

private:
    struct Link {
        std::array<std::size_t, 2> axes;
        std::array<ChannelRange, 2> ranges;
        NodeId node{};
        std::optional<std::size_t> choice; ///< For a factor, the index of its rivals in `choices_`.
    };
    struct Axis {
        ChannelAxis name;
        std::int64_t length = 0;
        std::vector<std::pair<std::size_t, int>> links; ///< Each with the side that this axis is on.
        std::optional<NodeId> fixedBy;
    };
    class Walk;

    std::size_t indexOfAxis(const ChannelAxis& name, const Shape& shape);
    void addRuleOf(const Node& node);
    void fixUnmentioned(const Node& node, const ChannelLinks* rule);

    const Registry& registry_;
    Graph flat_;
    Analysis analysis_;
    std::map<ChannelAxis, std::size_t> indices_;
    std::vector<Axis> axes_;
    std::vector<Link> links_;
    std::vector<std::vector<std::size_t>> choices_; ///< The factors of one axis, outermost first.
    std::vector<StatedCount> statedCounts_;
    std::map<NodeId, ChannelLayer> layers_;
};

} // namespace ty
