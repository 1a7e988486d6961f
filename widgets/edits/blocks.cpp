#include "widgets/edits/blocks.h"

#include "engine/layout/layered_layout.h"
#include "widgets/edits/body_builder.h"
#include "widgets/edits/exit_head.h"
#include "widgets/edits/experts.h"
#include <algorithm>

namespace ty::ui {
namespace {

void buildResidualBody(Graph& graph, NodeId module) {
    BodyBuilder body(graph, module);
    const Value first = body.normalisedConvolution("conv1", body.input(), 3, {{"width", 1.0F}});
    const Value second =
        body.normalisedConvolution("conv2", body.add("relu1", "Relu", {first}), 3, {{"width", 1.0F}});
    body.finish(body.add("relu2", "Relu", {body.add("add", "Add", {second, body.input()})}));
}

void buildInvertedResidualBody(Graph& graph, NodeId module) {
    BodyBuilder body(graph, module);
    const Value wide = body.normalisedConvolution("expand", body.input(), 1, {{"width", 6.0F}});
    const Value filtered = body.normalisedConvolution("depthwise", body.relu6("relu1", wide), 3,
                                                      {{"depthwise", std::int64_t{1}}});
    const Value narrow =
        body.normalisedConvolution("project", body.relu6("relu2", filtered), 1, {{"width", 1.0F}});
    body.finish(body.add("add", "Add", {narrow, body.input()}));
}

void buildSqueezeAndExciteBody(Graph& graph, NodeId module) {
    BodyBuilder body(graph, module);
    const auto pointwise = [&](const std::string& name, Value source, float width) {
        return body.add(name, "Conv", {source}, {{"kernel_shape", Integers{1, 1}}, {"width", width}});
    };
    const Value squeezed = pointwise("squeeze", body.add("pool", "GlobalAveragePool", {body.input()}), 0.25F);
    const Value excited = pointwise("excite", body.add("relu", "Relu", {squeezed}), 1.0F);
    body.finish(body.add("scale", "Mul", {body.add("gate", "Sigmoid", {excited}), body.input()}));
}

Value addAttention(BodyBuilder& body, Value tokens) {
    const auto heads = [&](const std::string& name, const Integers& order) {
        const Value split = body.reshaped(name + "_heads", body.linear(name, tokens, 1), "[0, 0, 4, -1]");
        return body.add(name + "_order", "Transpose", {split}, {{"perm", order}});
    };
    const Value query = heads("query", {0, 2, 1, 3});
    const Value key = heads("key", {0, 2, 3, 1});
    const Value value = heads("value", {0, 2, 1, 3});
    const Value scores = body.add("scores", "MatMul", {query, key});
    const Value size = body.add("head_size", "Shape", {query}, {{"start", std::int64_t{-1}}});
    const Value root = body.add("root", "Sqrt", {body.add("as_real", "CastLike", {size, query})});
    const Value weights = body.add("weights", "Softmax", {body.add("scaled", "Div", {scores, root})},
                                   {{"axis", std::int64_t{-1}}});
    const Value mixed = body.add("mixed_order", "Transpose", {body.add("mixed", "MatMul", {weights, value})},
                                 {{"perm", Integers{0, 2, 1, 3}}});
    return body.linear("output", body.reshaped("joined", mixed, "[0, 0, -1]"), 1);
}

void buildTransformerBody(Graph& graph, NodeId module) {
    BodyBuilder body(graph, module);
    const Value attention = addAttention(body, body.add("norm1", "LayerNormalization", {body.input()}));
    const Value attended = body.add("add1", "Add", {attention, body.input()});
    const Value wide = body.linear("expand", body.add("norm2", "LayerNormalization", {attended}), 4);
    const Value narrow = body.linear("project", body.add("gelu", "Gelu", {wide}), 1);
    body.finish(body.add("add2", "Add", {narrow, attended}));
}

} // namespace

const std::vector<Block>& builtinBlocks() {
    static const std::vector<Block> blocks{
        {"Residual block",
         "Residual",
         "residual",
         {"ResNet", "BasicBlock", "skip connection"},
         "Two 3×3 convolutions with batch norm, added to the block's input, as in ResNet-18.",
         4,
         buildResidualBody},
        {"Inverted residual",
         "InvertedResidual",
         "inverted",
         {"MobileNetV2", "MBConv", "bottleneck"},
         "Widens six times, filters each channel by itself, narrows again and adds the input, as in "
         "MobileNetV2.",
         4,
         buildInvertedResidualBody},
        {"Squeeze and excite",
         "SqueezeExcite",
         "se",
         {"SE", "SqueezeExcitation", "channel attention"},
         "Scales each channel by a gate that it learns from the means of all the channels.",
         4,
         buildSqueezeAndExciteBody},
        {"Transformer block",
         "Transformer",
         "transformer",
         {"TransformerEncoderLayer", "encoder", "self-attention"},
         "Self-attention with four heads and then a feed-forward layer, each after a layer norm and added to "
         "its "
         "input. It takes batch × tokens × features, with features that four divides.",
         3,
         buildTransformerBody},
        {"Mixture of experts",
         "Experts",
         "experts",
         {"MoE", "router", "top-k routing", "Mixtral", "Switch Transformer"},
         "A router sends each sample or token to its best few experts, and sums their results by its "
         "probabilities. "
         "A small loss keeps their loads even. The inspector sets their number and sizes.",
         std::nullopt,
         buildExpertsBody},
        {"Exit head",
         "ExitHead",
         "exit",
         {"early exit", "BranchyNet", "auxiliary classifier"},
         "Drop it on a wire of a classifier. It adds a small classifier there with a loss of its own, and "
         "lets the "
         "samples that it is sure of skip the rest.",
         std::nullopt,
         buildExitHeadBody,
         wireExitHead}};
    return blocks;
}

const Block* blockOf(const Operator& entry) {
    return entry.category == Category::Blocks
               ? &*std::ranges::find(builtinBlocks(), entry.title, &Block::title)
               : nullptr;
}

Model fragmentOf(const Block& block) {
    Model model;
    block.createDefaultBody(model.graph, model.graph.add({.name = block.namePrefix + "1",
                                                          .op = "Module",
                                                          .domain = std::string(ownDomain),
                                                          .attributes = {{"module", block.module}}}));
    placeUnplaced(model);
    return model;
}

} // namespace ty::ui
