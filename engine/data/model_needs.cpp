#include "engine/data/model_needs.h"

#include "engine/analysis/analysis.h"
#include "engine/data/inputs/input_shapes.h"
#include "engine/edit/parameters.h"
#include "engine/ir/imported.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/control/preparation.h"
#include "engine/ops/ml/zip_map.h"

#include <algorithm>

namespace ty {
namespace {

/// The sizes of the scores of one sample. Empty unless they are floats of a known shape.
Extents sizesOfScores(Graph graph, Value scores) {
    closeOpenDims(graph, 1);
    const Analysis analysis = analyze(graph, builtinOperators());
    const ValueFacts* facts = analysis.factsOf(scores);
    if (!facts || !isConcrete(facts->type) || !isFloat(facts->type.element) || facts->type.rank() < 1)
        return {};
    Extents sizes = toExtents(facts->type.shape);
    sizes[0] = 1;
    return sizes;
}

std::optional<std::int64_t> scoreCountIn(const Extents& sizes) {
    const bool isOneRow = !sizes.empty() && std::ssize(sizes) - std::ranges::count(sizes, 1) <= 1;
    return isOneRow ? std::optional(elementCount(sizes)) : std::nullopt;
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
    if (const Value* wire = output.wire(0); wire && graph.node(wire->node).is(ops::zipMap))
        return ops::keysOfZipMap(graph.node(wire->node));
    for (const Node* input : graph.nodesOf(own::input)) {
        if (const auto* names = attributeOf<Texts>(*input, "classes"); names && std::ssize(*names) == scores)
            return *names;
    }
    return {};
}

bool isUntrained(const Graph& graph) {
    std::vector<NodeId> layers;
    for (const Node& node : graph.nodes()) {
        const bool hasParameters = std::ranges::any_of(std::views::iota(0, node.inputCount()), [&](int port) {
            return node.boundWeight(port) && isParameter(graph.weights().at(*node.boundWeight(port)).role);
        });
        if (isImported(node) || (hasParameters && !node.sizesParameters))
            return false;
        if (hasParameters)
            layers.push_back(node.id);
    }
    const Analysis analysis = analyze(graph, builtinOperators());
    return std::ranges::any_of(graph.nodes(), &Node::sizesParameters) &&
           std::ranges::all_of(layers, [&](NodeId id) {
               return hasSeededParameters(graph, builtinOperators(), analysis, id);
           });
}

void forgetFit(Graph& graph) {
    const auto erase = [&](NodeId id, std::initializer_list<const char*> names) {
        graph.update(id, [&](Node& node) {
            for (const char* name : names)
                node.attributes.erase(name);
        });
    };
    const Node input = dataInputsOf(graph).front();
    if (!input.attributes.contains("column_encoding") && !input.attributes.contains("tokens"))
        return;
    erase(input.id, {"columns", "column_encoding"});
    if (const std::vector<const Node*> outputs = graph.nodesOf(own::output); !outputs.empty())
        erase(outputs[0]->id, {"classes", "label", "presents"});
}

ops::LossKind fallbackLossOf(const Graph& graph, ops::LossKind chosen) {
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    const bool givesNumber =
        !outputs.empty() && ops::presentationOf(*outputs[0]) == ops::Presentation::Number;
    return givesNumber && chosen == ops::LossKind::CrossEntropy ? ops::LossKind::MeanSquared : chosen;
}

ModelNeeds needsOf(const Graph& graph, ops::LossKind fallback) {
    fallback = fallbackLossOf(graph, fallback);
    ModelNeeds needs{dataInputsOf(graph)};
    const std::vector<NodeId> losses = ops::lossesOf(graph);
    const std::optional<NodeId> main = ops::mainLossAmong(graph, losses);
    const ops::LossKind kind = main ? ops::lossKindOf(graph.node(*main)).value_or(fallback) : fallback;
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    const Node* reader = !outputs.empty() ? outputs[0] : &graph.node(main.value_or(losses.back()));
    const Extents sizes = reader->wire(0) ? sizesOfScores(graph, *reader->wire(0)) : Extents();
    const std::optional<std::int64_t> scores = scoreCountIn(sizes);
    needs.scoresPerToken = sizes.size() == 3 ? std::optional(sizes.back()) : std::nullopt;
    needs.regresses = kind == ops::LossKind::MeanSquared || kind == ops::LossKind::MeanAbsolute;
    needs.mayRegress = !main && kind == ops::LossKind::CrossEntropy;
    needs.embedsInput = std::ranges::any_of(graph.nodesOf(own::embedding), [&](const Node* node) {
        return node->source(0) == Source(Value{needs.inputs[0].id, 0});
    });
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
