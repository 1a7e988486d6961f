#pragma once

#include "engine/ir/node_context.h"

namespace ty {

/// Positions along one axis of one of a node's ports, seen as `count` channels. Channel k is a block of
/// neighbouring positions, in each of several repeats.
struct ChannelRange {
    bool isOutput = false;
    int port = 0;
    int axis = 0;
    std::int64_t count = 0; ///< Zero on an axis of open length.
    std::int64_t offset = 0;
    std::int64_t block = 1;
    std::int64_t repeats = 1;

    ChannelRange part(std::int64_t first, std::int64_t length) const;
    ChannelRange inBlocksOf(std::int64_t size) const;
    ChannelRange repeatingEvery(std::int64_t period) const;

    Integers positionsOf(std::int64_t channel) const;
    std::optional<std::int64_t> channelAt(std::int64_t position) const;
};

/// What an operator's channel rule says of one node: which channels of its ports must be removed together.
/// An axis that the rule does not mention cannot be narrowed.
class ChannelLinks {
public:
    struct Link {
        ChannelRange one;
        ChannelRange other;
        /// `other` is one of several axes that `one` is reshaped to, of which only one can be narrowed.
        bool isFactor = false;
    };

    /// A setting that holds a number of channels: an attribute, or else the list on a port.
    struct StatedCount {
        ChannelRange counted;
        std::string attribute;
        int port = 0;
        std::size_t entry = 0; ///< In a list.
    };

    /// The weights that multiply input 0 are `groups` matrices, one after another along their first axis.
    struct Projection {
        int inputAxis = 0;
        int outputAxis = 0;
        std::int64_t groups = 1;
        bool hasInputsFirst = false; ///< Each matrix is inputs × outputs, and otherwise the reverse.
    };

    /// Runs the operator's rule, or else the one that follows from its traits. The node must be valid.
    explicit ChannelLinks(const NodeContext& context);

    const NodeContext& context() const { return context_; }

    /// A whole axis. A negative one counts from the end.
    ChannelRange input(int port, int axis) const;
    ChannelRange output(int port, int axis) const;
    int outputRank(int port = 0) const { return outputs_.at(port).rank(); }

    /// Channel k of the one goes with channel k of the other.
    void tie(const ChannelRange& one, const ChannelRange& other);

    /// Ties axis k of the input to axis k of the output, for each k that `isTied` accepts.
    void tieAxes(int inputPort, int outputPort = 0, const std::function<bool(int axis)>& isTied = {});

    /// Ties the axes that are aligned from the end, except for the last `skipped` and those that broadcast.
    void tieBroadcast(int inputPort, int skipped = 0);

    /// Ties the axes of input 0 to those that they are reshaped to.
    void tieReshaped(int outputPort = 0);

    /// The node can do with any channels of this axis.
    void accept(const ChannelRange& range) { mentioned_.insert({range.isOutput, range.port, range.axis}); }
    void acceptInput(int port);

    /// The attribute is updated only on a node that has it.
    void countInAttribute(const ChannelRange& counted, std::string name, std::size_t entry = 0);
    void countInPort(const ChannelRange& counted, int port, std::size_t entry);

    /// Each entry of the list on this port that is more than 1 is the length of an axis of the result. They
    /// are aligned from the end.
    void countAxesInPort(int port);

    /// Makes the node a layer, whose own channels are the result's along the projection's output axis.
    void project(Projection projection) { projection_ = projection; }

    const std::vector<Link>& links() const { return links_; }
    const std::vector<StatedCount>& statedCounts() const { return statedCounts_; }
    const std::optional<Projection>& projection() const { return projection_; }
    bool mentions(bool isOutput, int port, int axis) const;

private:
    using PortAxis = std::tuple<bool, int, int>;

    const NodeContext& context_;
    std::vector<TensorType> outputs_;
    std::vector<Link> links_;
    std::vector<StatedCount> statedCounts_;
    std::optional<Projection> projection_;
    std::set<PortAxis> mentioned_;
    std::set<PortAxis> fixed_; ///< Tied to an axis of open length.
};

/// The rule of an operator whose result has the broadcast shape of all its inputs.
void linkElementwise(ChannelLinks& links);

/// The rule of an operator whose result has input 0's axes, and for which the other inputs do not matter.
void linkSameAxes(ChannelLinks& links);

} // namespace ty
