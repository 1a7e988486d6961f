#include "widgets/canvas/geometry.h"

#include "widgets/charts/plain_text.h"

#include <algorithm>

namespace ty::ui {
namespace {

constexpr double minorPortInset = 14;

std::vector<PortSpot> inputSpots(const Node& node, const Operator* definition) {
    int count = std::max(node.inputCount(), definition ? static_cast<int>(definition->inputs.size()) : 0);
    const bool isVariadic = definition && definition->isVariadic();
    const bool hasSpare = isVariadic && node.inputCount() >= 2;
    if (isVariadic)
        count = std::max(2, node.inputCount() + 1);

    std::vector<PortSpot> spots;
    for (int port = 0; port < count; ++port) {
        const InputPort* input = definition ? definition->inputPort(port) : nullptr;
        const bool takesWire =
            input && input->kind != PortKind::Parameter && input->kind != PortKind::Setting;
        if (node.wire(port) || (takesWire && !node.boundWeight(port))) {
            spots.push_back(
                {.port = port,
                 .name = toQt(definition ? definition->inputName(port) : std::format("input {}", port)),
                 .isPredicate = input && input->kind == PortKind::Predicate,
                 .isMinor = hasSpare && port == count - 1});
        }
    }
    return spots;
}

std::vector<PortSpot> outputSpots(const Node& node, const Operator* definition) {
    std::vector<PortSpot> spots;
    for (int port = 0; port < node.outputCount(); ++port) {
        const OutputPort* output =
            definition && port < std::ssize(definition->outputs) ? &definition->outputs[port] : nullptr;
        spots.push_back({.port = port,
                         .isInput = false,
                         .name = toQt(output ? output->name : node.outputs[port]),
                         .isMinor = output && output->minor});
    }
    return spots;
}

/// The main ports share the edge evenly. A predicate or a minor port sits aside, so the main path stays
/// straight.
void spreadAlongEdge(std::vector<PortSpot>& spots, double y) {
    const auto isMain = [](const PortSpot& spot) { return !spot.isMinor && !spot.isPredicate; };
    const double pitch =
        nodeWidth / static_cast<double>(std::max<std::ptrdiff_t>(std::ranges::count_if(spots, isMain), 1));
    double x = -pitch / 2;
    for (PortSpot& spot : spots) {
        if (isMain(spot))
            x += pitch;
        const double inset = spot.isPredicate ? 2.5 * minorPortInset : std::min(minorPortInset, pitch / 8);
        spot.offset = {isMain(spot) ? x : nodeWidth - inset, y};
    }
}

} // namespace

std::vector<PortSpot> portSpotsOf(const Node& node, const Operator* definition) {
    std::vector<PortSpot> spots = inputSpots(node, definition);
    std::vector<PortSpot> outputs = outputSpots(node, definition);
    spreadAlongEdge(spots, 0);
    spreadAlongEdge(outputs, nodeHeight);
    spots.insert(spots.end(), outputs.begin(), outputs.end());
    return spots;
}

} // namespace ty::ui
