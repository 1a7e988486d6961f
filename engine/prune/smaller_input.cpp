#include "engine/prune/smaller_input.h"

#include "engine/ir/topology.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

constexpr int resizeSizesPort = 3;

std::string resizeNameFor(const Node& input) { return input.name + "_smaller"; }

/// The Resize of an earlier cut.
const Node* resizeAfter(const Graph& graph, const Node& input) {
    const Node* node = graph.findNode(resizeNameFor(input));
    return node && node->is("Resize") && node->source(0) == Source(Value{input.id, 0}) ? node : nullptr;
}

/// The first of the two spatial axes. A picture has at most four channels, before them or after them.
std::optional<int> heightAxisOf(const ValueFacts* picture) {
    constexpr std::int64_t mostChannels = 4;
    if (!picture || picture->type.rank() != 4 || !isFloat(picture->type.element))
        return std::nullopt;
    const Shape& shape = picture->type.shape;
    const int axis = shape[1].size() <= mostChannels ? 2 : 1;
    const bool fits = shape[axis].size() > mostChannels && shape[axis + 1].size() > mostChannels &&
                      shape[axis == 2 ? 1 : 3].size() <= mostChannels;
    return fits ? std::optional(axis) : std::nullopt;
}

void requireSameOutputs(const Graph& graph, const Analysis& before, const Analysis& after) {
    requireNoErrors(graph, after);
    for (const Node* output : graph.nodesOf(own::output)) {
        const Value* wire = output->wire(0);
        const ValueFacts* old = wire && before.nodes.contains(wire->node) ? before.factsOf(*wire) : nullptr;
        const ValueFacts* facts = wire ? after.factsOf(*wire) : nullptr;
        if (!old || !facts || facts->type != old->type)
            fail("the output {} would not keep its shape", output->name);
    }
}

} // namespace

std::optional<std::int64_t> workingHeightOf(const Graph& graph, const Analysis& analysis, NodeId input) {
    const std::optional<int> axis =
        graph.node(input).is(own::input) ? heightAxisOf(analysis.factsOf({input, 0})) : std::nullopt;
    const Node* resize = resizeAfter(graph, graph.node(input));
    const ValueFacts* picture = analysis.factsOf({resize ? resize->id : input, 0});
    return axis && picture ? std::optional(picture->type.shape[*axis].size()) : std::nullopt;
}

void resizeAfterInput(Graph& graph, const Registry& registry, NodeId input, std::int64_t height) {
    const Analysis before = analyze(graph, registry);
    const Node node = graph.node(input);
    const ValueFacts* picture = node.is(own::input) ? before.factsOf({input, 0}) : nullptr;
    const std::optional<int> axis = heightAxisOf(picture);
    if (!axis)
        fail("{} is no Input of pictures with a fixed size", node.name);
    const Shape& shape = picture->type.shape;
    if (height < 1 || height >= shape[*axis].size())
        fail("{} is {} high, so a smaller height is from 1 to {}", node.name, shape[*axis].size(),
             shape[*axis].size() - 1);
    const std::int64_t width =
        std::max<std::int64_t>(height * shape[*axis + 1].size() / shape[*axis].size(), 1);
    const Node* earlier = resizeAfter(graph, node);
    const NodeId resize = earlier ? earlier->id : addNode(graph, registry.get("Resize"), resizeNameFor(node));
    const Readers readers(graph);
    for (const InputRef& reader : readers.of({input, 0}))
        graph.connect(reader, Value{resize, 0});
    graph.update(resize, [&](Node& added) {
        added.inputs = {Value{input, 0}};
        added.attributes = {{"mode", "linear"}, {"axes", Integers{*axis, *axis + 1}}};
    });
    graph.bind({resize, resizeSizesPort}, graph.node(resize).name + ".sizes",
               {Tensor::fromIntegers({height, width})});
    graph.removeUnusedWeights();
    withErrorContext(std::format("with {} at a height of {}", node.name, height),
                     [&] { requireSameOutputs(graph, before, analyze(graph, registry)); });
}

} // namespace ty
