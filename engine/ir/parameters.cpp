#include "engine/ir/parameters.h"

#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/ir/topology.h"

namespace ty {
namespace {

/// A slip of the keyboard should give a problem on the node, not exhaust the window's memory.
constexpr std::int64_t maxGeneratedElements = std::int64_t{1} << 28;

std::vector<ParameterSpec> wantedParameters(const NodeContext& context) {
    checkAttributes(context.node(), context.definition());
    std::vector<ParameterSpec> specs = context.definition().parameters(context);
    for (const ParameterSpec& spec : specs) {
        if (spec.extents && elementCount(*spec.extents) > maxGeneratedElements) {
            fail("its {} would be {}; the limit is {}", context.definition().inputName(spec.port),
                 toString(*spec.extents), formatCount(maxGeneratedElements, "element"));
        }
    }
    return specs;
}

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
    if (!definition || !definition->parameters || !graph.node(id).sizesParameters)
        return false;
    const NodeContext context = contextOf(graph, registry, analysis, id);
    if (!context.has(0))
        return false;
    const ElementType element = context.element();
    bool reset = false;
    for (const ParameterSpec& spec : wantedParameters(context))
        reset = fitPort(graph, id, *definition, spec, element) || reset;
    return reset;
}

} // namespace

FitResult fitParameters(Graph& graph, const Registry& registry) {
    FitResult result;
    for (const NodeId id : topologicalOrder(graph)) {
        std::optional<std::string> refusal;
        try {
            if (fitNode(graph, registry, result.analysis, id))
                result.reset.push_back(id);
        } catch (const Error& error) {
            refusal = error.what();
        }
        analyzeNode(graph, registry, id, result.analysis);
        // The analysis sees only that the parameters are missing or do not fit; this says why.
        if (refusal && result.analysis.of(id).state == NodeState::Invalid)
            result.analysis.diagnostics.back().message = *refusal;
    }
    graph.removeUnusedWeights();
    return result;
}

std::int64_t parameterCount(const Graph& graph, const Node& node) {
    std::int64_t count = 0;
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
