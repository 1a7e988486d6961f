#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "engine/profile/node_timings.h"
#include "engine/report/html_parts.h"

#include <algorithm>
#include <format>

namespace ty::html {
namespace {

constexpr int graphMargin = 24;

/// Shortens a long name to its end, because imported names are paths that share their beginnings.
std::string endOf(const std::string& name) {
    constexpr std::size_t maxBytes = 23;
    if (name.size() <= maxBytes)
        return name;
    std::size_t start = name.size() - maxBytes + 1;
    while (start < name.size() && isContinuation(name[start]))
        ++start;
    return "…" + name.substr(start);
}

class GraphDrawer {
public:
    GraphDrawer(const ProfileReport& report, const Drawing& drawing)
        : drawing_(drawing),
          graph_(drawing.model.graph),
          profile_(report.profile),
          timings_(timingsByNode(report.profile, graph_, report.ceilings)) {}

    std::string draw(NodeId scope) const {
        const std::vector<NodeId> ids = graph_.childrenOf(scope);
        if (ids.empty())
            return {};
        const auto [left, right] =
            std::ranges::minmax(ids | std::views::transform([&](NodeId id) { return at(id).x; }));
        const auto [top, bottom] =
            std::ranges::minmax(ids | std::views::transform([&](NodeId id) { return at(id).y; }));
        const double largestShare =
            std::ranges::max(ids | std::views::transform([&](NodeId id) { return timingOf(id).share; }));
        const int width = right - left + drawing_.nodeWidth + 3 * graphMargin;
        const int height = bottom - top + drawing_.nodeHeight + 2 * graphMargin;
        return std::format(
            R"(<svg role="img" aria-label="Graph" viewBox="{} {} {} {}" width="{}">{}{}</svg>)",
            left - graphMargin, top - graphMargin, width, height, width * 9 / 10,
            join(ids, "", [&](NodeId id) { return wiresInto(graph_.node(id)); }),
            join(ids, "\n", [&](NodeId id) { return boxOf(graph_.node(id), largestShare); }));
    }

private:
    Position at(NodeId id) const { return drawing_.model.positions.at(id); }

    const NodeTiming& timingOf(NodeId id) const {
        static const NodeTiming none;
        const auto found = timings_.find(id);
        return found == timings_.end() ? none : found->second;
    }

    std::string wiresInto(const Node& node) const {
        return join(node.wires(), "", [&](Value value) {
            const Position from = at(value.node);
            const Position to = at(node.id);
            const int middle = drawing_.nodeWidth / 2;
            const int start = from.y + drawing_.nodeHeight;
            // A wire that skips rows of its own column goes round them.
            if (from.x == to.x && to.y - start > 2 * drawing_.nodeHeight) {
                const int side = from.x + drawing_.nodeWidth + graphMargin;
                return std::format(R"(<path d="M{0} {1}v10H{2}V{3}H{0}v10"/>)", from.x + middle, start, side,
                                   to.y - 10);
            }
            const int bend = std::min(start + drawing_.nodeHeight / 3, (start + to.y) / 2);
            return std::format(R"(<path d="M{} {}V{}H{}V{}"/>)", from.x + middle, start,
                               to.x > from.x ? bend : start + to.y - bend, to.x + middle, to.y);
        });
    }

    std::string captionOf(const Node& node) const {
        const auto counts = profile_.branches.find(node.id);
        if (counts == profile_.branches.end())
            return node.op;
        const PortCounts& ports = counts->second;
        return ports.size() > 2 ? formatCount(ports.size(), "port")
                                : std::format("true {:.0f}%", 100 * ports.shareOf(1));
    }

    std::string boxOf(const Node& node, double largestShare) const {
        const NodeTiming& own = timingOf(node.id);
        const bool isFused = !own.leads && !own.primitive.empty();
        const double share = isFused ? timingOf(own.primitive.front()).share : own.share;
        const std::string time = own.leads && own.hasRun ? formatDuration(own.medianNs) : "";
        std::vector<NodeId> nodes = graph_.descendantsOf(node.id);
        nodes.push_back(node.id);
        return std::format(
            R"svg(<g class="node" {0} transform="translate({1} {2})"><title>{3}</title>)svg"
            R"(<rect width="{4}" height="{5}" rx="6"/><rect class="heat" width="{4}" height="{5}" rx="6" opacity="{6:.2f}"/>)"
            R"(<text x="9" y="17">{7}</text><text class="muted" x="9" y="34">{8}</text>)"
            R"(<text x="{9}" y="34" text-anchor="end">{10}</text></g>)",
            nodesAttribute(nodes), at(node.id).x, at(node.id).y, escaped(node.name), drawing_.nodeWidth,
            drawing_.nodeHeight, largestShare > 0 ? 0.55 * std::min(share / largestShare, 1.0) : 0,
            escaped(endOf(localName(graph_, node))), escaped(captionOf(node)), drawing_.nodeWidth - 9,
            isFused ? "fused" : time);
    }

    const Drawing& drawing_;
    const Graph& graph_;
    const Profile& profile_;
    NodeTimings timings_;
};

} // namespace

std::string graphsOf(const ProfileReport& report, const Drawing& drawing) {
    const GraphDrawer drawer(report, drawing);
    std::string graphs = drawer.draw(topLevel);
    for (const Node& node : drawing.model.graph.nodes()) {
        if (node.hasBody())
            graphs += std::format("<details><summary>Inside {}</summary>{}</details>", escaped(node.name),
                                  drawer.draw(node.id));
    }
    return graphs;
}

} // namespace ty::html
