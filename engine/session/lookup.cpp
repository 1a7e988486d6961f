#include "engine/session/lookup.h"

#include "engine/analysis/dump.h"
#include "engine/ir/routing.h"

#include <algorithm>

namespace ty {
namespace {

const Node* findInterface(const Graph& graph, OperatorName op, const std::string& name) {
    const std::vector<const Node*> nodes = graph.nodesOf(op);
    const auto found = std::ranges::find(nodes, name, [](const Node* node) { return interfaceName(*node); });
    return found == nodes.end() ? nullptr : *found;
}

Value valueInto(const Node& sink) {
    if (!sink.wire(0))
        fail("'{}' gives no computed value", sink.name);
    return *sink.wire(0);
}

Value findResult(const Graph& graph, const std::string& name) {
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    if (name.empty() && outputs.empty())
        fail("the model has no output to differentiate");
    return name.empty() ? valueInto(*outputs.front()) : findOutputOrValue(graph, name);
}

} // namespace

std::string nameOfValue(const Graph& graph, Value value) {
    const std::string& imported = graph.node(value.node).outputs.at(value.port);
    return imported.empty() ? describe(graph, value) : imported;
}

Value findValue(const Graph& graph, const std::string& name) {
    for (const Node& node : graph.nodes()) {
        for (int port = 0; port < node.outputCount(); ++port) {
            if (nameOfValue(graph, {node.id, port}) == name)
                return {node.id, port};
        }
    }
    const Node* node = graph.findNode(name);
    if (!node)
        fail("the model has no value or node named '{}'", name);
    if (node->is(own::switchNode))
        fail("'{0}' is a Switch; name its port as {1}", name,
             choosesByIndex(*node) ? std::format("{0}:0 to {0}:{1}", name, node->outputCount() - 1)
                                   : std::format("{0}:0 (false) or {0}:1 (true)", name));
    return node->outputs.empty() ? valueInto(*node) : Value{node->id, 0};
}

Value findOutputOrValue(const Graph& graph, const std::string& name) {
    const Node* output = findInterface(graph, own::output, name);
    return output ? valueInto(*output) : findValue(graph, name);
}

Source findSource(const Graph& graph, const std::string& name) {
    if (const Node* input = findInterface(graph, own::input, name); input && !input->outputs.empty())
        return Value{input->id, 0};
    if (graph.weights().contains(name))
        return Binding{name};
    try {
        return findValue(graph, name);
    } catch (const Error&) {
        if (graph.findNode(name))
            throw;
        fail("the model has no input, weight or value named '{}'", name);
    }
}

Objective findObjective(const Graph& graph, const std::string& text) {
    const std::size_t bracket = text.rfind('[');
    if (!text.ends_with(']') || bracket == std::string::npos || findInterface(graph, own::output, text))
        return {findResult(graph, text)};
    if (text.ends_with("[max]"))
        return {.value = findResult(graph, text.substr(0, bracket)), .takesLargest = true};
    return {findResult(graph, text.substr(0, bracket)),
            std::get<Integers>(parseAttribute(text.substr(bracket), AttributeKind::IntegerList))};
}

} // namespace ty
