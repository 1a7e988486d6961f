#include "widgets/tensors/tensor_choices.h"

#include "engine/ir/bodies.h"
#include "widgets/common/plain_text.h"
#include "widgets/tensors/tensor_facts.h"

namespace ty::ui {

std::vector<TensorChoice> choicesForSelection(const Document& document) {
    const Graph& graph = document.graph();
    std::vector<TensorChoice> choices;
    const auto offer = [&](TensorRole role, const Source& source, const QString& prefix = {}) {
        choices.push_back({role, source, prefix + titleOf(document, {source})});
    };
    const std::optional<NodeId> id = document.selection().soleNode();
    if (const std::optional<InputRef> wire = document.selection().wire) {
        offer(TensorRole::Output, *graph.node(wire->node).wire(wire->port));
        return choices;
    }
    if (!id)
        return choices;

    const Node& node = graph.node(*id);
    const QString name = toQt(localName(graph, node));
    // A Switch always has one dead output, so its data input is offered first.
    const bool passesOnItsData = (node.outputs.empty() || node.is(own::switchNode)) && node.wire(0);
    if (passesOnItsData)
        choices.push_back({TensorRole::Output, node.inputs[0], node.outputs.empty() ? name : name + " data"});
    for (int port = 0; port < node.outputCount(); ++port)
        offer(TensorRole::Output, Value{*id, port});
    for (int port = 0; port < node.inputCount(); ++port) {
        if (node.boundWeight(port))
            offer(TensorRole::Weight, node.inputs[port]);
    }
    const Operator* definition = document.operatorOf(*id);
    const std::vector<int> wired = node.wiredPorts();
    for (const int port : wired) {
        const std::string portName = wired.size() == 1 ? "input"
                                     : definition      ? definition->inputName(port)
                                                       : std::format("input {}", port);
        offer(TensorRole::Input, *node.wire(port), toQt(portName + ": "));
    }
    return choices;
}

} // namespace ty::ui
