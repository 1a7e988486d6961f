// Rewrites that put the work of a portable kernel on a fast one.

#include "engine/ir/bodies.h"
#include "engine/ops/common/padding.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/common/window.h"
#include "engine/study/advice/rewrites.h"

#include <algorithm>

namespace ty::advising {
namespace {

Node castDraft(ElementType to) {
    return GraphEditor::draft("Cast", {{"to", std::int64_t{traitsOf(to).onnxCode}}});
}

/// Whether whole numbers give the same whole numbers in floats, as they do not in a division or a mean.
bool staysWhole(const NodeContext& context) {
    using enum kernels::Operation;
    constexpr std::array exact{Add, Subtract, Multiply, Maximum, Minimum, Clamp, Abs, Negate};
    const std::optional<kernels::PostOp> postOp = context.postOp();
    return (postOp && std::ranges::count(exact, postOp->operation) > 0) || context.node().is("MatMul") ||
           context.node().is("ReduceSum");
}

bool isQuickerInF32(const NodeContext& context, ElementType element) {
    const Traits& traits = context.traits();
    if (isFloat(element))
        return element != ElementType::F32 &&
               (traits.postOp || traits.layer != LayerKind::None || traits.pool != PoolKind::None ||
                traits.isSoftmax || traits.isLinearReduction);
    return (element == ElementType::I32 || element == ElementType::I64) && staysWhole(context);
}

bool canGiveF32For(const NodeContext& context, ElementType element) {
    const TensorType result = context.outputTypes()[0];
    // A small tensor of integers holds sizes, and a Cast from floats to integers rounds.
    if (result.element != element ||
        (isInteger(element) && (isSmall(result) || (context.has(0) && isFloat(context.element())))))
        return false;
    return isQuickerInF32(context, element) ||
           (context.traits().onlyMovesData && context.traits().keepsValues);
}

/// False for a port that takes a shape or axes, or whose type a Cast is there to change.
bool readsValues(const NodeContext& context, int port) {
    const PortKind kind = kindOfPort(context.node(), context.definition(), port);
    return kind != PortKind::Setting && kind != PortKind::Position && !context.node().is("Cast");
}

/// The connected nodes that give `element`, and can give f32 in its place.
std::set<NodeId> stretchAround(const GraphEditor& editor, const Node& start, ElementType element) {
    std::set<NodeId> stretch;
    for (std::vector waiting{&start}; !waiting.empty();) {
        const Node* node = waiting.back();
        waiting.pop_back();
        if (!node || node->outputCount() != 1 || !editor.isEditable(*node) || stretch.contains(node->id))
            continue;
        const NodeContext context = editor.contextOf(*node);
        if (!canGiveF32For(context, element))
            continue;
        stretch.insert(node->id);
        for (int port = 0; port < node->inputCount(); ++port) {
            if (context.has(port) && context.element(port) == element && readsValues(context, port))
                waiting.push_back(editor.producerOf(*node, port));
        }
        for (const InputRef& reader : editor.readersOf({node->id, 0}))
            waiting.push_back(&editor.graph().node(reader.node));
    }
    return stretch;
}

void castInputsToF32(GraphEditor& editor, const Node& node, const std::set<NodeId>& stretch,
                     ElementType element) {
    if (node.is("Cast"))
        return editor.update(node.id, [](Node& cast) {
            cast.attributes["to"] = std::int64_t{traitsOf(ElementType::F32).onnxCode};
        });
    const NodeContext context = editor.contextOf(node);
    for (int port = 0; port < node.inputCount(); ++port) {
        const std::optional<Value> source = editor.sourceOf(node, port);
        if (!context.has(port) || context.element(port) != element || !readsValues(context, port) ||
            (source && stretch.contains(source->node)))
            continue;
        if (const Tensor* constant = context.constant(port))
            editor.bind({node.id, port}, constant->convertedTo(ElementType::F32));
        else
            editor.insertSharedBefore({node.id, port}, castDraft(ElementType::F32));
    }
}

// Before: y = Relu(MatMul(x, W)), in f64      After: y = Cast(Relu(MatMul(Cast(x), W))), in f32 between them
bool castStretch(GraphEditor& editor, const Node& node) {
    // A Loop that runs until it converges might never end in f32.
    if (node.outputCount() != 1 || loopAround(editor.graph(), node.id) != topLevel)
        return false;
    const NodeContext context = editor.contextOf(node);
    const ElementType element = context.outputTypes()[0].element;
    if (!isQuickerInF32(context, element))
        return false;
    const std::set<NodeId> stretch = stretchAround(editor, node, element);
    for (const NodeId id : stretch) {
        castInputsToF32(editor, editor.graph().node(id), stretch, element);
        for (const InputRef& port : editor.readersOf({id, 0})) {
            const Node& reader = editor.graph().node(port.node);
            if (!editor.isEditable(reader))
                return false;
            const bool takesF32 =
                stretch.contains(reader.id) && readsValues(editor.contextOf(reader), port.port);
            if (!takesF32 && !reader.is("Cast"))
                editor.insertSharedBefore(port, castDraft(element));
        }
    }
    return !stretch.empty();
}

bool fillsWithZeros(const NodeContext& pad) {
    return pad.get<std::string>("mode") == "constant" &&
           (pad.has(2) ? pad.constant(2) && pad.constant(2)->at(0) == 0 : pad.real("value") == 0);
}

// Before: y = Conv(Pad(x))      After: y = Conv(x), with more padding
bool mergePad(GraphEditor& editor, const Node& pad) {
    const Node* layer = pad.is("Pad") ? editor.onlyReaderOf(pad) : nullptr;
    if (!layer || !layer->is("Conv"))
        return false;
    const NodeContext padding = editor.contextOf(pad);
    const NodeContext convolution = editor.contextOf(*layer);
    if (!fillsWithZeros(padding) || (padding.has(1) && !padding.constant(1)) ||
        convolution.get<std::string>("auto_pad").starts_with("SAME"))
        return false;
    const ops::Window window = ops::windowOf(convolution);
    Integers pads(2 * window.size());
    for (std::ptrdiff_t axis = -2; const auto [before, after] : ops::marginsOf(padding)) {
        if (axis < 0 ? before != 0 || after != 0 : before < 0 || after < 0)
            return false;
        if (axis >= 0) {
            pads[axis] = window[axis].padBegin + before;
            pads[axis + window.size()] = window[axis].padEnd + after;
        }
        ++axis;
    }
    editor.update(layer->id, [&](Node& padded) {
        padded.attributes.erase("auto_pad");
        padded.attributes["pads"] = pads;
    });
    editor.dissolve(pad);
    return true;
}

// Before: AveragePool(count_include_pad = 1), without padding      After: count_include_pad = 0
bool stopCountingPadding(GraphEditor& editor, const Node& pool) {
    if (!pool.is("AveragePool"))
        return false;
    const NodeContext context = editor.contextOf(pool);
    const auto isPlain = [](const ops::WindowAxis& axis) {
        return axis.padBegin == 0 && axis.padEnd == 0 && axis.dilation == 1;
    };
    if (!context.flag("count_include_pad") || context.get<std::string>("auto_pad").starts_with("SAME") ||
        !std::ranges::all_of(ops::windowOf(context), isPlain))
        return false;
    editor.update(pool.id, [](Node& node) { node.attributes["count_include_pad"] = std::int64_t{0}; });
    return true;
}

/// The axes that a reduction of f32 covers. Empty if they are not fixed, or are left to a default.
std::set<int> reducedAxesOf(const NodeContext& context) {
    if (context.element() != ElementType::F32 || (context.has(1) && !context.constant(1)))
        return {};
    return ops::chosenAxes(context);
}

// Before: y = ReduceL2(x)      After: y = Sqrt(ReduceSum(Pow(x, 2))), and likewise for the other norms
bool reduceBySum(GraphEditor& editor, const Node& node) {
    const bool squares = node.is("ReduceL2") || node.is("ReduceSumSquare");
    if (!squares && !node.is("ReduceL1"))
        return false;
    const NodeContext context = editor.contextOf(node);
    const std::set<int> axes = reducedAxesOf(context);
    if (axes.empty())
        return false;
    NodeId last = node.id;
    const auto append = [&](const Node& draft, const std::optional<Tensor>& operand = {}) {
        last = editor.insertAfter(last, draft);
        if (operand)
            editor.bind({last, 1}, *operand);
    };
    if (squares)
        append(GraphEditor::draft("Pow"), Tensor::fromValues(ElementType::F32, {}, {2}));
    if (node.is("ReduceL1"))
        append(GraphEditor::draft("Abs"));
    append(GraphEditor::draft("ReduceSum", {{"keepdims", context.integer("keepdims")}}),
           Tensor::fromIntegers({axes.begin(), axes.end()}));
    if (node.is("ReduceL2"))
        append(GraphEditor::draft("Sqrt"));
    editor.dissolve(node);
    return true;
}

// Before: y = ReduceSum(x), along one short axis      After: y = Sum(x[0], x[1]), whose inputs are views
bool sumSlices(GraphEditor& editor, const Node& total) {
    constexpr std::int64_t mostSlices = 4;
    const NodeContext context = editor.contextOf(total);
    if (!total.is("ReduceSum") || context.flag("keepdims"))
        return false;
    const std::set<int> axes = reducedAxesOf(context);
    if (axes.size() != 1)
        return false;
    const std::int64_t axis = *axes.begin();
    const Dim length = context.shape(0)[axis];
    if (!length.isKnown() || length.size() < 2 || length.size() > mostSlices)
        return false;
    const NodeId sum = editor.insertAfter(total.id, GraphEditor::draft("Sum"));
    editor.update(sum, [&](Node& node) { node.inputs.assign(length.size(), total.source(0)); });
    for (int port = 0; port < length.size(); ++port) {
        const NodeId slice = editor.insertBefore({sum, port}, GraphEditor::draft("Gather", {{"axis", axis}}));
        editor.bind({slice, 1}, Tensor::fromValues(ElementType::I64, {}, {static_cast<double>(port)}));
    }
    editor.dissolve(total);
    return true;
}

// Before: LRN(size = 4)      After: LRN(size = 5), in which each square has the same factor as before
bool widenEvenWindow(GraphEditor& editor, const Node& norm) {
    const auto* size = attributeOf<std::int64_t>(norm, "size");
    if (!norm.is("LRN") || !size || *size % 2 != 0)
        return false;
    const float factor = editor.contextOf(norm).real("alpha") / static_cast<float>(*size);
    editor.update(norm.id, [&](Node& node) {
        node.attributes["size"] = *size + 1;
        node.attributes["alpha"] = factor * static_cast<float>(*size + 1);
    });
    return true;
}

} // namespace

const Rewrite computeInF32{"Compute in f32, which holds seven digits", RemedyReach::Answers, castStretch};
const Rewrite padInConvolution{"Let the convolution do the padding", RemedyReach::Model, mergePad};
const Rewrite ignoreAbsentPadding{"Stop counting padding, of which there is none", RemedyReach::Model,
                                  stopCountingPadding};
const Rewrite spellOutReduction{"Compute it from a plain sum", RemedyReach::Model, reduceBySum};
const Rewrite addSlices{"Add the slices instead of reducing them", RemedyReach::Model, sumSlices};
const Rewrite useOddWindow{"Sum over one more channel", RemedyReach::Retraining, widenEvenWindow};

} // namespace ty::advising
