#pragma once

#include "engine/core/literal.h"
#include "engine/ir/bodies.h"
#include "engine/ops/builtin.h"

namespace ty::ui {

/// Fills the body of a built-in block, which has one input.
class BodyBuilder {
public:
    BodyBuilder(Graph& graph, NodeId module)
        : graph_(graph), module_(module), input_{addBodyInput(graph, module, "in"), 0} {}

    Value input() const { return input_; }
    void finish(Value result, const std::string& name = "out") {
        addBodyOutput(graph_, module_, name, result);
    }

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

} // namespace ty::ui
