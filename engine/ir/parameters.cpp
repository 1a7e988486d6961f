#include "engine/ir/parameters.h"

#include "engine/core/random.h"
#include "engine/ir/topology.h"

namespace ty {
namespace {

/// Returns whether an existing tensor was replaced.
bool fitPort(Graph& graph, NodeId id, const Operator& definition, const ParameterSpec& spec,
             ElementType element) {
    const Node& node = graph.node(id);
    if (node.wire(spec.port))
        return false;
    const Tensor* current = graph.boundTensor(node, spec.port);
    if (!spec.extents) {
        if (current)
            graph.connect({id, spec.port}, {});
        return false;
    }
    const bool sameShape = current && current->extents() == *spec.extents;
    if (sameShape && current->element() == element)
        return false;

    const InputPort& port = *definition.inputPort(spec.port);
    const std::string name = current ? *node.boundWeight(spec.port) : node.name + "." + port.name;
    Random random(name);
    const auto draw = [&](std::int64_t) { return spec.fill + random.uniform(-spec.spread, spec.spread); };
    const bool replaces = current && !sameShape;
    graph.bind({id, spec.port}, name,
               {sameShape ? current->convertedTo(element) : Tensor::generate(element, *spec.extents, draw),
                port.role});
    return replaces;
}

bool fitNode(Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id) {
    const Operator* definition = registry.find(graph.node(id));
    if (!definition || !graph.node(id).sizesParameters)
        return false;
    const NodeContext context = contextOf(graph, registry, analysis, id);
    if (context.has(0) && !isNumber(context.element()))
        return false;
    std::vector<ParameterSpec> specs;
    try {
        checkAttributes(context.node(), *definition);
        specs = wantedParameters(context);
    } catch (const Error&) {
        return false; // The analysis reports it, and the weights stay for when it is mended.
    }
    if (specs.empty())
        return false;
    const ElementType element = context.element();
    bool reset = false;
    for (const ParameterSpec& spec : specs)
        reset = fitPort(graph, id, *definition, spec, element) || reset;
    return reset;
}

/// Wires from ports that go are unplugged.
void fitOutputs(Graph& graph, const Registry& registry, NodeId id) {
    const Operator* definition = registry.find(graph.node(id));
    const int wanted =
        definition && definition->outputCount ? definition->outputCount(graph, graph.node(id)) : 0;
    if (wanted == 0 || wanted == graph.node(id).outputCount())
        return;
    const Readers readers(graph);
    for (int port = wanted; port < graph.node(id).outputCount(); ++port) {
        for (const Inlet& reader : readers.of({id, port}))
            graph.connect(reader, {});
    }
    graph.update(id, [&](Node& node) { node.outputs.resize(wanted); });
}

} // namespace

std::vector<NodeId> fitParameters(Graph& graph, const Registry& registry) {
    Analysis analysis;
    std::vector<NodeId> reset;
    for (const NodeId id : topologicalOrder(graph)) {
        fitOutputs(graph, registry, id);
        if (fitNode(graph, registry, analysis, id))
            reset.push_back(id);
        analyzeNode(graph, registry, id, analysis);
    }
    graph.removeUnusedWeights();
    return reset;
}

std::int64_t parameterCount(const Graph& graph, const Node& node) {
    std::int64_t count = 0;
    for (const NodeId child : graph.childrenOf(node.id))
        count += parameterCount(graph, graph.node(child));
    for (int port = 0; port < node.inputCount(); ++port) {
        const std::string* name = node.boundWeight(port);
        if (name && graph.weights().at(*name).role == WeightRole::Trainable)
            count += graph.boundTensor(node, port)->size();
    }
    return count;
}

std::int64_t parameterCount(const Graph& graph) {
    std::int64_t count = 0;
    for (const auto& [name, weight] : graph.weights())
        count += weight.role == WeightRole::Trainable ? weight.tensor.size() : 0;
    return count;
}

} // namespace ty
