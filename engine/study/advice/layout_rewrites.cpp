// Rewrites that let a picture stay channels-last, as convolutions leave it. A Transpose to that order is then
// a view, and costs nothing.

#include "engine/ops/builtin.h"
#include "engine/ops/common/settings.h"
#include "engine/study/advice/rewrites.h"

#include <algorithm>

namespace ty::advising {
namespace {

constexpr int pictureRank = 4;

Node toChannelsLast() { return GraphEditor::draft("Transpose", {{"perm", Integers{0, 2, 3, 1}}}); }
Node toChannelsFirst() { return GraphEditor::draft("Transpose", {{"perm", Integers{0, 3, 1, 2}}}); }

/// Whether the port has a picture from a layer, or from nodes after one that keep their input's layout.
bool arrivesChannelsLast(const GraphEditor& editor, const Node& node, int port) {
    const NodeContext context = editor.contextOf(node);
    if (context.type(port).rank() != pictureRank || context.element(port) != ElementType::F32)
        return false;
    const std::optional<Value> source = editor.sourceOf(node, port);
    if (!source)
        return false;
    const Node& producer = editor.graph().node(source->node);
    if (producer.is("Transpose"))
        return producer.attributes == toChannelsFirst().attributes;
    return !producer.is(own::input) && !builtinOperators().traitsOf(producer).isView;
}

// Before: y = Gemm(Flatten(x), W)      After: y = Gemm(Flatten(Transpose(x)), W), with W in that order too
bool reorderWeights(GraphEditor& editor, const Node& flatten) {
    const NodeContext context = editor.contextOf(flatten);
    const Node* layer = context.traits().isView ? editor.onlyReaderOf(flatten) : nullptr;
    while (layer && editor.contextOf(*layer).traits().isIdentity)
        layer = editor.onlyReaderOf(*layer);
    if (!layer || !(layer->is("Gemm") || layer->is("MatMul")) || !arrivesChannelsLast(editor, flatten, 0))
        return false;
    const NodeContext dense = editor.contextOf(*layer);
    const Tensor* weights = editor.graph().boundTensor(*layer, 1);
    const Shape& shape = context.shape(0);
    const Shape sample(shape.begin() + 1, shape.end());
    if (!weights || weights->extents().size() != 2 || !isConcrete(sample) ||
        dense.shape(0) != Shape{shape[0], product(sample)} || (layer->is("Gemm") && dense.flag("transA")))
        return false;

    const std::int64_t channels = sample[0].size();
    const std::int64_t features = product(sample).size();
    const std::int64_t stride = layer->is("Gemm") && dense.flag("transB") ? 1 : weights->extents()[1];
    const auto reordered = [&, values = weights->values<float>()](std::int64_t at) {
        const std::int64_t feature = at / stride % features;
        const std::int64_t former = feature % channels * (features / channels) + feature / channels;
        return values[at + (former - feature) * stride];
    };
    editor.bind({layer->id, 1}, Tensor::generate(ElementType::F32, weights->extents(), reordered));
    editor.insertBefore({flatten.id, 0}, toChannelsLast());
    return true;
}

bool worksAlongChannels(const NodeContext& context) {
    constexpr int firstOpsetOfOneAxis = 13; // Before it, a softmax covers all the later axes too.
    const Node& node = context.node();
    return ((context.traits().isSoftmax && node.opset >= firstOpsetOfOneAxis) || node.is("ArgMax") ||
            node.is("ArgMin")) &&
           ops::axisOf(context) == 1;
}

// Before: y = Softmax(x, axis = 1)      After: y = Transpose(Softmax(Transpose(x), axis = 3))
// An elementwise node without a vector kernel is treated alike.
bool transposeAround(GraphEditor& editor, const Node& node) {
    const NodeContext context = editor.contextOf(node);
    const bool hasAxis = worksAlongChannels(context);
    if (node.outputCount() != 1 || !(hasAxis || (context.traits().isElementwise && !context.postOp())))
        return false;
    bool gains = false;
    for (int port = 0; port < node.inputCount(); ++port) {
        if (!context.has(port) || product(context.shape(port)) == Dim(1))
            continue;
        if (context.type(port).rank() != pictureRank)
            return false;
        gains = gains || arrivesChannelsLast(editor, node, port);
        editor.insertBefore({node.id, port}, toChannelsLast());
    }
    if (hasAxis)
        editor.update(node.id, [](Node& moved) { moved.attributes["axis"] = std::int64_t{pictureRank - 1}; });
    if (context.outputTypes()[0].rank() == pictureRank)
        editor.insertAfter(node.id, toChannelsFirst());
    return gains;
}

// Before: Output(x)      After: Output(Transpose(x))
bool transposeOutput(GraphEditor& editor, const Node& output) {
    if (!output.is(own::output) || !arrivesChannelsLast(editor, output, 0))
        return false;
    editor.insertBefore({output.id, 0}, toChannelsLast());
    return true;
}

} // namespace

const Rewrite flattenChannelsLast{"Flatten with the channels last, and reorder the next layer's weights",
                                  RemedyReach::Model, reorderWeights};
const Rewrite runChannelsLast{"Run it with the channels last", RemedyReach::Model, transposeAround};
const Rewrite outputChannelsLast{"Give the output with its channels last", RemedyReach::Interface,
                                 transposeOutput};

} // namespace ty::advising
