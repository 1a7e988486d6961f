// Rewrites that spare a node its own pass over memory.

#include "engine/ops/common/settings.h"
#include "engine/study/advice/rewrites.h"

#include <algorithm>
#include <cmath>

namespace ty::advising {
namespace {

/// A function of one value, the same for every element.
bool isActivation(const NodeContext& context) {
    const std::optional<kernels::PostOp> postOp = context.postOp();
    return postOp && !postOp->hasOperand() && context.element() == ElementType::F32;
}

/// Whether it is an activation that never falls, and so commutes with a maximum.
bool isMonotonic(const NodeContext& context) {
    using enum kernels::Operation;
    constexpr std::array rising{Clamp, LeakyRelu, HardSigmoid, Elu, Sigmoid, Tanh};
    const std::optional<kernels::PostOp> postOp = context.postOp();
    return postOp && isActivation(context) && std::ranges::count(rising, postOp->operation) > 0 &&
           (postOp->operation == Clamp || postOp->alpha >= 0);
}

/// A batch norm whose scale, bias and statistics are all constants.
bool isFixedNorm(const NodeContext& context) {
    const Node& node = context.node();
    const auto* trains = attributeOf<std::int64_t>(node, "training_mode");
    return node.is("BatchNormalization") && node.outputCount() == 1 && !(trains && *trains != 0) &&
           context.element() == ElementType::F32 &&
           std::ranges::all_of(std::views::iota(1, 5), [&](int port) { return context.constant(port); });
}

/// Whether the step that computes this input could apply one more function to it.
bool couldFuseInput(const GraphEditor& editor, const Node& node, int port) {
    const Node* producer = editor.ownProducerOf(node, port);
    if (!producer)
        return false;
    const NodeContext context = editor.contextOf(*producer);
    return context.traits().multipliesFloats() || context.traits().layer == LayerKind::Normalisation ||
           context.postOp() || isFixedNorm(context);
}

/// Whether each value that it gives is one of its input's.
bool onlyRearranges(const NodeContext& context) {
    const Node& node = context.node();
    if (node.is("Resize") || node.is("Upsample")) {
        const auto* mapping = attributeOf<std::string>(node, "coordinate_transformation_mode");
        return context.get<std::string>("mode") == "nearest" &&
               !(mapping && *mapping == "tf_crop_and_resize");
    }
    return context.traits().onlyMovesData && context.traits().keepsValues && !context.traits().isIdentity &&
           context.element() == ElementType::F32;
}

/// Gives each part of a Concat its own copy of the follower. A norm's copies divide its channels.
bool copyToParts(GraphEditor& editor, const NodeContext& follower, const Node& draft, const Node& concat) {
    const NodeContext joined = editor.contextOf(concat);
    const auto parts = std::views::iota(0, concat.inputCount());
    const bool divides = isFixedNorm(follower);
    if ((divides && ops::axisOf(joined) != 1) ||
        std::ranges::none_of(parts, [&](int part) { return couldFuseInput(editor, concat, part); }))
        return false;
    for (std::int64_t first = 0; const int part : parts) {
        const NodeId copy = editor.insertBefore({concat.id, part}, draft);
        if (!divides)
            continue;
        const Dim channels = joined.shape(part)[1];
        if (!channels.isKnown())
            return false;
        for (int port = 1; port < draft.inputCount(); ++port) {
            const Tensor& whole = *follower.constant(port);
            editor.bind({copy, port},
                        Tensor::generate(whole.element(), {channels.size()},
                                         [&](std::int64_t at) { return whole.at(first + at); }));
        }
        first += channels.size();
    }
    return true;
}

// Before: y = Relu(Concat(Conv(a), Conv(b)))      After: y = Concat(Relu(Conv(a)), Relu(Conv(b)))
// Before: y = Relu(MaxPool(Conv(x)))              After: y = MaxPool(Relu(Conv(x)))
bool moveUp(GraphEditor& editor, const Node& node) {
    const NodeContext context = editor.contextOf(node);
    const Node* between =
        isActivation(context) || isFixedNorm(context) ? editor.ownProducerOf(node) : nullptr;
    const std::optional<Node> draft = between ? editor.draftOf(node) : std::nullopt;
    if (!draft)
        return false;
    if (between->is("Concat")) {
        if (!copyToParts(editor, context, *draft, *between))
            return false;
    } else {
        const NodeContext passed = editor.contextOf(*between);
        const bool commutes = passed.traits().pool == PoolKind::Maximum
                                  ? isMonotonic(context)
                                  : isActivation(context) && onlyRearranges(passed);
        if (!commutes || !couldFuseInput(editor, *between, 0))
            return false;
        editor.insertBefore({between->id, 0}, *draft);
    }
    editor.dissolve(node);
    return true;
}

// Before: y = MaxPool(Relu(x)), where the Relu cannot be fused      After: y = Relu(MaxPool(x))
bool moveBehindPool(GraphEditor& editor, const Node& node) {
    const Node* pool = isMonotonic(editor.contextOf(node)) ? editor.onlyReaderOf(node) : nullptr;
    if (!pool || editor.contextOf(*pool).traits().pool != PoolKind::Maximum ||
        couldFuseInput(editor, node, 0))
        return false;
    const std::optional<Node> draft = editor.draftOf(node);
    if (!draft)
        return false;
    editor.insertAfter(pool->id, *draft);
    editor.dissolve(node);
    return true;
}

// Before: y = BatchNorm(x, γ, β, mean, variance)
// After:  y = Add(Mul(x, s), β − s × mean), with s = γ / √(variance + ε), which fuses with its neighbours
bool foldStatistics(GraphEditor& editor, const Node& norm) {
    const NodeContext context = editor.contextOf(norm);
    if (!isFixedNorm(context) || context.type(0).rank() < 2)
        return false;
    if (const Node* layer = editor.ownProducerOf(norm); layer && layer->is("Conv"))
        return false; // It is folded into the weights already.
    const auto scaleAt = [&](std::int64_t at) {
        return context.constant(1)->at(at) / std::sqrt(context.constant(4)->at(at) + context.real("epsilon"));
    };
    const auto shiftAt = [&](std::int64_t at) {
        return context.constant(2)->at(at) - scaleAt(at) * context.constant(3)->at(at);
    };
    Extents extents(context.type(0).rank() - 1, 1);
    extents[0] = context.constant(1)->size();
    const NodeId shift = editor.insertAfter(norm.id, GraphEditor::draft("Add"));
    const NodeId scale = editor.insertAfter(norm.id, GraphEditor::draft("Mul"));
    editor.bind({scale, 1}, Tensor::generate(ElementType::F32, extents, scaleAt));
    editor.bind({shift, 1}, Tensor::generate(ElementType::F32, extents, shiftAt));
    editor.dissolve(norm);
    return true;
}

// Before: a = Conv(x); y = Relu(a); z = Other(a)      After: y = Relu(Conv(x)); z = Other(Conv(x))
bool copyLayer(GraphEditor& editor, const Node& node) {
    const Node* layer = editor.producerOf(node);
    if (!layer || layer->parent != node.parent || !editor.contextOf(*layer).traits().multipliesFloats() ||
        editor.ownProducerOf(node))
        return false;
    const std::optional<Node> draft = editor.draftOf(*layer);
    if (!draft)
        return false;
    editor.update(node.id, [&](Node& reader) { reader.setInput(0, layer->source(0)); });
    editor.insertBefore({node.id, 0}, *draft);
    return true;
}

} // namespace

const Rewrite moveUpToLayer{"Move the activation or norm up to the layer before it", RemedyReach::Model,
                            moveUp};
const Rewrite poolFirst{"Pool before the activation", RemedyReach::Model, moveBehindPool};
const Rewrite scaleAndShift{"Turn the batch norm into a Mul and an Add", RemedyReach::Inference,
                            foldStatistics};
const Rewrite repeatLayer{"Compute the layer once for each reader", RemedyReach::Model, copyLayer};

} // namespace ty::advising
