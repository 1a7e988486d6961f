#include "engine/data/model_needs.h"

#include "engine/analysis/analysis.h"
#include "engine/data/inputs/input_shapes.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"

#include <algorithm>

namespace ty {
namespace {

std::optional<std::int64_t> scoreCountOf(Graph graph, Value scores) {
    closeOpenDims(graph, 1);
    const Analysis analysis = analyze(graph, builtinOperators());
    const ValueFacts* facts = analysis.factsOf(scores);
    if (!facts || !isConcrete(facts->type) || !isFloat(facts->type.element) || facts->type.rank() < 1)
        return std::nullopt;
    Extents sizes = toExtents(facts->type.shape);
    sizes[0] = 1;
    std::erase(sizes, 1);
    return sizes.size() > 1 ? std::nullopt : std::optional(elementCount(sizes));
}

} // namespace

std::set<NodeId> labelInputsOf(const Graph& graph) {
    const Readers readers(graph);
    const auto isTarget = [&](InputRef inputRef) {
        return inputRef.port == ops::lossTargetPort && ops::hasTarget(graph.node(inputRef.node));
    };
    std::set<NodeId> ids;
    for (const Node* input : graph.nodesOf(own::input)) {
        if (const std::vector<InputRef>& inputRefs = readers.of({input->id, 0});
            !inputRefs.empty() && std::ranges::all_of(inputRefs, isTarget))
            ids.insert(input->id);
    }
    return ids;
}

std::vector<Node> dataInputsOf(const Graph& graph) {
    const std::set<NodeId> labels = labelInputsOf(graph);
    std::vector<NodeId> roots = ops::lossesOf(graph);
    std::ranges::transform(graph.nodesOf(own::output), std::back_inserter(roots), &Node::id);
    const std::set<NodeId> needed = neededBy(graph, roots);
    std::vector<Node> inputs;
    for (const Node* input : graph.nodesOf(own::input)) {
        if (!input->hasInput(0) && needed.contains(input->id) && !labels.contains(input->id))
            inputs.push_back(*input);
    }
    if (inputs.empty())
        fail("the model needs an Input that leads to an Output or a loss");
    return inputs;
}

Texts classNamesOf(const Graph& graph, const Node& output, std::optional<std::int64_t> scores) {
    if (const auto* own = attributeOf<Texts>(output, "classes"))
        return *own;
    for (const Node* input : graph.nodesOf(own::input)) {
        if (const auto* names = attributeOf<Texts>(*input, "classes"); names && std::ssize(*names) == scores)
            return *names;
    }
    return {};
}

ModelNeeds needsOf(const Graph& graph, ops::LossKind fallback) {
    ModelNeeds needs{dataInputsOf(graph)};
    const std::vector<NodeId> losses = ops::lossesOf(graph);
    const std::optional<NodeId> main = ops::mainLossAmong(graph, losses);
    const ops::LossKind kind = main ? ops::lossKindOf(graph.node(*main)).value_or(fallback) : fallback;
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    const Node* reader = !outputs.empty() ? outputs[0] : &graph.node(main.value_or(losses.back()));
    const std::optional<std::int64_t> scores =
        reader->wire(0) ? scoreCountOf(graph, *reader->wire(0)) : std::nullopt;
    // Cross-entropy is also the default for a regression that is only run.
    needs.classifies =
        kind == ops::LossKind::BinaryCrossEntropy || (kind == ops::LossKind::CrossEntropy && scores != 1);
    needs.classCount = kind == ops::LossKind::BinaryCrossEntropy ? std::optional<std::int64_t>(2) : scores;
    needs.classes = classNamesOf(graph, *reader, scores);
    if (const auto* label = attributeOf<std::string>(*reader, "label"))
        needs.label = *label;
    return needs;
}

} // namespace ty
