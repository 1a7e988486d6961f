#include "widgets/edits/blocks.h"

#include "engine/core/literal.h"
#include "engine/ir/bodies.h"
#include "engine/layout/layered_layout.h"
#include "engine/ops/builtin.h"

namespace ty::ui {
namespace {

class BodyBuilder {
public:
    BodyBuilder(Graph& graph, NodeId module)
        : graph_(graph), module_(module), input_{addBodyInput(graph, module, "in"), 0} {}

    Value input() const { return input_; }
    void finish(Value result) { addBodyOutput(graph_, module_, "out", result); }

    Value add(const std::string& name, std::string_view type, const std::vector<Value>& sources,
              const Attributes& attributes = {}) {
        const NodeId id = addNode(graph_, builtinOperators().get(type), name, module_);
        graph_.update(id, [&](Node& node) {
            for (int port = 0; port < std::ssize(sources); ++port)
                node.setInput(port, sources[port]);
            for (const auto& [key, value] : attributes)
                node.attributes.insert_or_assign(key, value);
        });
        return {id, 0};
    }

    /// Binds a constant, parsed from `literal`, to one of the node's ports. Returns `node`.
    Value with(Value node, int port, std::string_view literal, ElementType element) {
        const Node& reader = graph_.node(node.node);
        graph_.bind({node.node, port}, reader.name + "." + builtinOperators().find(reader)->inputName(port),
                    {parseLiteral(literal, element)});
        return node;
    }

    /// The convolution has no bias, since the batch norm after it has one.
    Value normalisedConvolution(const std::string& name, Value source, std::int64_t side, Attributes sizing) {
        sizing.insert({{"kernel_shape", Integers{side, side}}, {"bias", std::int64_t{0}}});
        return add(name + "_norm", "BatchNormalization", {add(name, "Conv", {source}, sizing)});
    }

    Value relu6(const std::string& name, Value source) {
        return with(with(add(name, "Clip", {source}), 1, "0", ElementType::F32), 2, "6", ElementType::F32);
    }

    /// `units` is a placeholder: once the module is wired, it becomes `width` times the module's input width.
    Value linear(const std::string& name, Value source, float width) {
        return add(name, "MatMul", {source}, {{"units", std::int64_t{1}}, {"width", width}});
    }

    Value reshaped(const std::string& name, Value source, std::string_view shape) {
        return with(add(name, "Reshape", {source}), 1, shape, ElementType::I64);
    }

private:
    Graph& graph_;
    NodeId module_;
    Value input_;
};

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
         buildTransformerBody}};
    return blocks;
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
