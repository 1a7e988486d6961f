#include "widgets/canvas/body_map.h"

#include "engine/ir/bodies.h"
#include "widgets/canvas/geometry.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace ty::ui {
namespace {

constexpr int maxLanes = 9;

QRect boxAt(QPoint topLeft) { return {topLeft, QSize(nodeWidth, nodeHeight)}; }

} // namespace

BodyMap::BodyMap(const Model& model, NodeId scope) : corners_(model.graph.indexLimit()) {
    constexpr int trackedPorts = 64;
    std::vector<std::uint64_t> readPorts(corners_.size());
    auto position = model.positions.begin();
    for (const Node& node : model.graph.nodes()) {
        if (node.parent != scope)
            continue;
        while (position != model.positions.end() && position->first < node.id)
            ++position;
        const bool isPlaced = position != model.positions.end() && position->first == node.id;
        places_.push_back({node.id, isPlaced ? QPoint(position->second.x, position->second.y) : QPoint()});
        corners_[indexOf(node.id)] = places_.back().topLeft;
        for (int port = gatePort; port < node.inputCount(); ++port) {
            const Value* wire = node.wire(port);
            if (!wire)
                continue;
            const std::uint64_t bit = port == gatePort ? 0 : std::uint64_t{1} << (wire->port % trackedPorts);
            std::uint64_t& read = readPorts[indexOf(wire->node)];
            links_.push_back({{node.id, port}, *wire, (std::exchange(read, read | bit) & bit) != bit});
        }
    }
    findBundles(model.graph);
    index(model.bends);
}

void BodyMap::findBundles(const Graph& graph) {
    std::map<std::tuple<int, int, OperatorName>, NodeId> spots;
    std::erase_if(places_, [&](const Place& place) {
        const Node& node = graph.node(place.id);
        if (!isInterface(node) && !node.is(own::switchNode) && !node.is(own::merge))
            return false;
        const NodeId first =
            spots.try_emplace({place.topLeft.x(), place.topLeft.y(), node.operatorName()}, place.id)
                .first->second;
        if (first != place.id) {
            firstOfBundle_[first] = firstOfBundle_[place.id] = first;
            bundles_.try_emplace(first, 1, first).first->second.push_back(place.id);
        }
        return first != place.id;
    });
    if (bundles_.empty())
        return;
    // At a bundle the wires of each port run together, and at their other end those of any port do.
    const auto endAt = [this](NodeId id, int port) {
        return firstOfBundle_.contains(id) ? Value{firstOfBundle_.at(id), port} : Value{id, 0};
    };
    std::map<std::pair<Value, Value>, Link*> drawn;
    for (Link& link : links_) {
        if (!firstOfBundle_.contains(link.source.node) && !firstOfBundle_.contains(link.inputRef.node))
            continue;
        Link*& first =
            drawn[{endAt(link.source.node, link.source.port), endAt(link.inputRef.node, link.inputRef.port)}];
        first = first ? first : &link;
        link.wireCount = 0;
        first->wireCount += first == &link || first->source != link.source ? 1 : 0;
    }
}

const std::vector<NodeId>& BodyMap::bundleOf(NodeId id) const {
    static const std::vector<NodeId> none;
    const auto first = firstOfBundle_.find(id);
    return first == firstOfBundle_.end() ? none : bundles_.at(first->second);
}

void BodyMap::move(const Positions& positions, const Bends& bends) {
    for (const auto& [id, position] : positions)
        corners_[indexOf(id)] = QPoint(position.x, position.y);
    for (Place& place : places_)
        place.topLeft = topLeftOf(place.id);
    index(bends);
}

void BodyMap::index(const Bends& bends) {
    // The nodes are nearly sorted already, which suits a merge sort.
    std::stable_sort(places_.begin(), places_.end(),
                     [](const Place& a, const Place& b) { return a.topLeft.y() < b.topLeft.y(); });
    bounds_ = {};
    for (const Place& place : places_)
        bounds_ |= boxAt(place.topLeft);
    for (Link& link : links_) {
        link.span = boxAt(topLeftOf(link.source.node)) | boxAt(topLeftOf(link.inputRef.node));
        if (const auto points = bends.find(link.inputRef); points != bends.end()) {
            for (const Position point : points->second)
                link.span |= QRect(point.x, point.y, 1, 1);
        }
    }
}

std::vector<BodyMap::Place> BodyMap::placesIn(const QRectF& area) const {
    std::vector<Place> found;
    auto place = std::ranges::partition_point(
        places_, [&](const Place& above) { return above.topLeft.y() + nodeHeight <= area.top(); });
    for (; place != places_.end() && place->topLeft.y() < area.bottom(); ++place) {
        if (place->topLeft.x() < area.right() && place->topLeft.x() + nodeWidth > area.left())
            found.push_back(*place);
    }
    return found;
}

const BodyMap::Link& BodyMap::link(InputRef inputRef) const {
    const auto found = std::ranges::lower_bound(links_, inputRef, {}, &Link::inputRef);
    if (found == links_.end() || found->inputRef != inputRef)
        throw std::out_of_range("no such wire is on the canvas");
    return *found;
}

int BodyMap::laneOf(const Link& link) const {
    if (link.isShort() || link.span.width() > nodeWidth)
        return 0;
    if (lanes_.empty())
        assignLanes();
    const auto lane = lanes_.find(link.source);
    return lane == lanes_.end() ? 0 : lane->second;
}

/// Gives the shortest skip wires the lanes nearest to their column. The wires of one value share a lane.
void BodyMap::assignLanes() const {
    std::map<Value, QRect> spans;
    for (const Link& link : links_) {
        if (!link.isShort() && link.span.width() <= nodeWidth)
            spans[link.source] |= link.span;
    }
    std::vector<std::pair<Value, QRect>> skips(spans.begin(), spans.end());
    std::ranges::stable_sort(skips, {}, [](const auto& skip) { return skip.second.height(); });
    // Maps a column and a lane to its occupied stretches, each a top and a bottom y.
    std::map<std::pair<int, int>, std::map<int, int>> taken;

    for (const auto& [value, span] : skips) {
        const int top = span.top() + nodeHeight;
        const int bottom = span.bottom() - nodeHeight;
        int lane = 0;
        for (; lane < maxLanes; ++lane) {
            const std::map<int, int>& stretches = taken[{span.left(), lane}];
            const auto below = stretches.lower_bound(bottom);
            if (below == stretches.begin() || std::prev(below)->second <= top)
                break;
        }
        taken[{span.left(), lane}][top] = bottom;
        lanes_.emplace(value, lane);
    }
}

} // namespace ty::ui
