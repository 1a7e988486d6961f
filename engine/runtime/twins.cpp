#include "engine/runtime/twins.h"

#include <algorithm>

namespace ty {
namespace {

/// Bounds the search among nodes that differ only in their settings.
constexpr std::size_t mostCandidates = 8;

/// Shape rules look at small constants and at settings, but not into weights.
bool haveSameInput(const NodeContext& a, const NodeContext& b, int port) {
    if (!a.has(port) || !b.has(port))
        return a.has(port) == b.has(port);
    if (a.type(port) != b.type(port))
        return false;
    const PortKind kind = kindOfPort(a.node(), a.definition(), port);
    const bool isSetting = kind == PortKind::Setting || kind == PortKind::Position;
    if (kind == PortKind::Parameter || (!isSetting && isFloat(a.element(port))))
        return true;
    if (a.constant(port) || b.constant(port))
        return a.constant(port) && b.constant(port) && *a.constant(port) == *b.constant(port);
    return isSetting && isSmall(a.type(port)) && isExact(a.elements(port)) &&
           a.elements(port) == b.elements(port);
}

bool areTwins(const NodeContext& a, const NodeContext& b) {
    const Node& first = a.node();
    const Node& second = b.node();
    return first.opset == second.opset && first.inputCount() == second.inputCount() &&
           first.outputCount() == second.outputCount() && first.attributes == second.attributes &&
           std::ranges::all_of(std::views::iota(0, first.inputCount()),
                               [&](int port) { return haveSameInput(a, b, port); });
}

} // namespace

std::optional<std::size_t> TwinFinder::findOrAdd(NodeContext context, std::size_t index) {
    Shape shapes;
    for (int port = 0; port < context.node().inputCount(); ++port) {
        if (context.has(port) && !isExact(context.type(port)))
            return std::nullopt;
        if (context.has(port))
            std::ranges::copy(context.shape(port), std::back_inserter(shapes));
    }
    auto& alike = candidates_[{&context.definition(), std::move(shapes)}];
    for (const auto& [other, otherIndex] : alike) {
        if (areTwins(other, context))
            return otherIndex;
    }
    if (alike.size() < mostCandidates)
        alike.emplace_back(std::move(context), index);
    return std::nullopt;
}

} // namespace ty
