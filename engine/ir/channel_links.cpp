#include "engine/ir/channel_links.h"

namespace ty {
namespace {

ChannelRange wholeAxis(bool isOutput, int port, const Shape& shape, int axis) {
    const int counted = axis < 0 ? axis + static_cast<int>(shape.size()) : axis;
    return {isOutput, port, counted, std::max<std::int64_t>(shape.at(counted).size(), 0)};
}

/// If `factor` is one of the axes that `whole` is reshaped to, returns `whole` as that axis's channels.
std::optional<ChannelRange> asChannelsOf(const ChannelRange& whole, const Shape& wholeShape,
                                         const ChannelRange& factor, const Shape& factorShape) {
    const Dim wholeStride = product(std::span(wholeShape).subspan(whole.axis + 1));
    const Dim factorStride = product(std::span(factorShape).subspan(factor.axis + 1));
    const Dim block = floorDivide(factorStride, wholeStride);
    if (whole.count < 2 || factor.count < 2 || block.size() < 1 || block * wholeStride != factorStride ||
        whole.count % (block.size() * factor.count) != 0)
        return std::nullopt;
    return whole.inBlocksOf(block.size()).repeatingEvery(factor.count);
}

void followTraits(ChannelLinks& links) {
    const NodeContext& context = links.context();
    const int outputs = context.node().outputCount();
    if (context.traits().isElementwise)
        linkElementwise(links);
    else if (context.traits().pool != PoolKind::None && outputs == 1)
        links.tie(links.input(0, 1), links.output(0, 1));
    for (int port = 0; context.traits().isView && port < outputs; ++port)
        links.tieReshaped(port);
}

} // namespace

ChannelRange ChannelRange::part(std::int64_t first, std::int64_t length) const {
    return {isOutput, port, axis, count > 0 ? length : 0, first};
}

ChannelRange ChannelRange::inBlocksOf(std::int64_t size) const {
    return {isOutput, port, axis, count / std::max<std::int64_t>(size, 1), offset, size};
}

ChannelRange ChannelRange::repeatingEvery(std::int64_t period) const {
    return {isOutput,
            port,
            axis,
            count > 0 ? period : 0,
            offset,
            block,
            count / std::max<std::int64_t>(period, 1)};
}

Integers ChannelRange::positionsOf(std::int64_t channel) const {
    Integers positions(repeats * block);
    for (std::int64_t at = 0; at < std::ssize(positions); ++at)
        positions[at] = offset + (at / block * count + channel) * block + at % block;
    return positions;
}

std::optional<std::int64_t> ChannelRange::channelAt(std::int64_t position) const {
    if (position < offset || position >= offset + repeats * count * block)
        return std::nullopt;
    return (position - offset) / block % count;
}

ChannelLinks::ChannelLinks(const NodeContext& context) : context_(context), outputs_(context.outputTypes()) {
    for (int port = 0; port < context.node().inputCount(); ++port) {
        if (context.has(port) && !readsData(context.node(), context.definition(), port))
            acceptInput(port);
        else if (context.has(port) && context.type(port).isTable())
            return;
    }
    if (context.definition().channels)
        context.definition().channels(*this);
    else
        followTraits(*this);
}

ChannelRange ChannelLinks::input(int port, int axis) const {
    return wholeAxis(false, port, context_.shape(port), axis);
}

ChannelRange ChannelLinks::output(int port, int axis) const {
    return wholeAxis(true, port, outputs_.at(port).shape, axis);
}

void ChannelLinks::tie(const ChannelRange& one, const ChannelRange& other) {
    const bool areAlike = one.count == other.count && one.count > 0;
    for (const ChannelRange& range : {one, other})
        (areAlike ? mentioned_ : fixed_).insert({range.isOutput, range.port, range.axis});
    if (areAlike)
        links_.push_back({one, other});
}

void ChannelLinks::tieAxes(int inputPort, int outputPort, const std::function<bool(int)>& isTied) {
    for (int axis = 0; axis < std::min(context_.type(inputPort).rank(), outputRank(outputPort)); ++axis) {
        if (!isTied || isTied(axis))
            tie(input(inputPort, axis), output(outputPort, axis));
    }
}

void ChannelLinks::tieBroadcast(int inputPort, int skipped) {
    const int rank = context_.has(inputPort) ? std::min(context_.type(inputPort).rank(), outputRank()) : 0;
    for (int axis = -rank; axis < -skipped; ++axis) {
        if (input(inputPort, axis).count == 1)
            accept(output(0, axis));
        else
            tie(input(inputPort, axis), output(0, axis));
    }
}

void ChannelLinks::tieReshaped(int outputPort) {
    const Shape& before = context_.shape(0);
    const Shape& after = outputs_.at(outputPort).shape;
    for (int from = 0; from < std::ssize(before); ++from) {
        for (int to = 0; to < std::ssize(after); ++to) {
            const ChannelRange in = input(0, from);
            const ChannelRange out = output(outputPort, to);
            const bool splits = in.count >= out.count;
            const auto whole =
                splits ? asChannelsOf(in, before, out, after) : asChannelsOf(out, after, in, before);
            if (!whole)
                continue;
            tie(*whole, splits ? out : in);
            links_.back().isFactor = in.count != out.count;
        }
    }
}

void ChannelLinks::acceptInput(int port) {
    for (int axis = 0; axis < context_.type(port).rank(); ++axis)
        accept(input(port, axis));
}

void ChannelLinks::countInAttribute(const ChannelRange& counted, std::string name, std::size_t entry) {
    if (context_.node().attributes.contains(name))
        statedCounts_.push_back({counted, std::move(name), 0, entry});
}

void ChannelLinks::countInPort(const ChannelRange& counted, int port, std::size_t entry) {
    statedCounts_.push_back({counted, {}, port, entry});
}

void ChannelLinks::countAxesInPort(int port) {
    const Shape entries = context_.elements(port);
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
        if (entries[entry].size() > 1)
            countInPort(output(0, static_cast<int>(entry) - static_cast<int>(entries.size())), port, entry);
    }
}

bool ChannelLinks::mentions(bool isOutput, int port, int axis) const {
    return mentioned_.contains({isOutput, port, axis}) && !fixed_.contains({isOutput, port, axis});
}

void linkElementwise(ChannelLinks& links) {
    for (int port = 0; port < links.context().node().inputCount(); ++port)
        links.tieBroadcast(port);
}

void linkSameAxes(ChannelLinks& links) { links.tieAxes(0); }

} // namespace ty
