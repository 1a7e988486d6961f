#include "widgets/canvas/geometry.h"

#include "engine/edit/collapsed_groups.h"
#include "engine/ir/bodies.h"
#include "engine/ir/routing.h"
#include "widgets/common/plain_text.h"
#include "widgets/edits/port_choice.h"

#include <algorithm>

namespace ty::ui {
namespace {

constexpr double minorPortInset = 14;
constexpr double gateInset = 11;

std::vector<PortSpot> inputSpots(const Graph& graph, const Node& node, const Operator* definition) {
    int count = std::max(node.inputCount(), definition ? static_cast<int>(definition->inputs.size()) : 0);
    const bool isVariadic = definition && definition->isVariadic() && !node.hasBody();
    const bool hasSpare = isVariadic && node.inputCount() >= 2;
    const std::vector<NodeId> inner = bodyOf(graph, node.id).inputs;
    if (isVariadic)
        count = std::max(2, node.inputCount() + 1);
    else if (node.hasBody())
        count = std::max(node.inputCount(), static_cast<int>(inner.size()));
    const auto nameAt = [&](int port) {
        if (port < std::ssize(inner) && (node.is(own::module) || port >= firstCarriedPort))
            return localName(graph, graph.node(inner[port]));
        return definition ? definition->inputName(port) : std::format("input {}", port);
    };

    std::vector<PortSpot> spots;
    for (int port = 0; port < count; ++port) {
        const InputPort* input = definition ? definition->inputPort(port) : nullptr;
        const bool takesWire = input && kindOfPort(node, *definition, port) != PortKind::Parameter &&
                               input->kind != PortKind::Setting && isOffered(node, *input);
        if (node.wire(port) || (takesWire && !node.boundWeight(port))) {
            spots.push_back(
                {.port = port,
                 .name = toQt(nameAt(port)),
                 .isPredicate = input && input->kind == PortKind::Predicate,
                 .isMinor = (hasSpare && port == count - 1) || (input && !input->shownWith.empty()),
                 .isCache = port < std::ssize(inner) && isCachePort(graph, graph.node(inner[port]))});
        }
    }
    return spots;
}

std::vector<PortSpot> outputSpots(const Graph& graph, const Node& node, const Operator* definition) {
    std::vector<PortSpot> spots;
    for (int port = 0; port < node.outputCount(); ++port) {
        const OutputPort* output =
            definition && port < std::ssize(definition->outputs) ? &definition->outputs[port] : nullptr;
        const Node* inner = bodyOutputOf(graph, {node.id, port});
        const std::string name = inner ? localName(graph, *inner) : node.outputs[port];
        spots.push_back({.port = port,
                         .isInput = false,
                         .name = toQt(node.is(own::switchNode) ? switchPortName(choosesByIndex(node), port)
                                      : output                 ? output->name
                                                               : name),
                         .isMinor = output && output->minor,
                         .isCache = inner && isCachePort(graph, *inner)});
    }
    return spots;
}

/// The main ports share the edge evenly. A predicate or a minor port sits aside, so the main path stays
/// straight.
void spreadAlongEdge(std::vector<PortSpot>& spots, double y) {
    const auto isMain = [](const PortSpot& spot) {
        return !spot.isMinor && !spot.isPredicate && !spot.isCache;
    };
    const bool hasCache = std::ranges::any_of(spots, &PortSpot::isCache);
    const auto count = std::max<std::ptrdiff_t>(std::ranges::count_if(spots, isMain) + (hasCache ? 1 : 0), 1);
    const bool needsRoom = count > 1 && std::ranges::any_of(spots, &PortSpot::isPredicate);
    const double pitch = (nodeWidth - (needsRoom ? 3 * minorPortInset : 0)) / static_cast<double>(count);
    double x = -pitch / 2;
    for (PortSpot& spot : spots) {
        if (isMain(spot))
            x += pitch;
        const double inset = spot.isPredicate ? 2.5 * minorPortInset : std::min(minorPortInset, pitch / 8);
        spot.offset = {isMain(spot) ? x : nodeWidth - (spot.isCache ? pitch / 2 : inset), y};
    }
}

} // namespace

std::vector<PortSpot> portSpotsOf(const Graph& graph, const Node& node, const Operator* definition) {
    std::vector<PortSpot> spots = inputSpots(graph, node, definition);
    std::vector<PortSpot> outputs = outputSpots(graph, node, definition);
    spreadAlongEdge(spots, 0);
    spreadAlongEdge(outputs, nodeHeight);
    if (node.gate || !(node.is(own::input) || node.is(own::bodyInput))) {
        spots.push_back({.port = gatePort,
                         .offset = {gateInset, 0},
                         .name = "Gate: the node runs only on this wire's branch of a Switch",
                         .isHidden = !node.gate});
    }
    spots.insert(spots.end(), outputs.begin(), outputs.end());
    return spots;
}

QPointF offsetOfPort(const std::vector<PortSpot>& spots, bool isInput, int port, double width) {
    for (const PortSpot& spot : spots) {
        if (spot.isInput == isInput && spot.port == port)
            return spot.offset;
    }
    return {width / 2, isInput ? 0.0 : nodeHeight};
}

} // namespace ty::ui
