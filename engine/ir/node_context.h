#pragma once

#include "engine/core/error.h"
#include "engine/ir/operator.h"

namespace ty {

/// An Error whose message starts with this node's name.
class NodeError : public Error {
public:
    NodeError(NodeId node, const std::string& message) : Error(message), node_(node) {}
    NodeId node() const { return node_; }

private:
    NodeId node_;
};

/// An Error that is caused by one input port.
class PortError : public Error {
public:
    PortError(int port, const std::string& message) : Error(message), port_(port) {}
    int port() const { return port_; }

private:
    int port_;
};

template <class... Args>
[[noreturn]] void failAt(int port, std::format_string<Args...> pattern, Args&&... args) {
    throw PortError(port, std::format(pattern, std::forward<Args>(args)...));
}

/// What is known of a value before a run.
struct ValueFacts {
    TensorType type;
    std::optional<Tensor> constant;
    /// The elements of a small tensor of integers that is computed from open sizes. Empty for any other
    /// value.
    Shape elements;
    bool operator==(const ValueFacts&) const = default;
};

/// One node with what is known of its inputs: all that an operator's rules and lowerings may look at.
class NodeContext {
public:
    NodeContext(const Node& node, const Operator& definition, std::vector<std::optional<ValueFacts>> inputs)
        : node_(&node), definition_(&definition), inputs_(std::move(inputs)) {}

    const Node& node() const { return *node_; }
    const Operator& definition() const { return *definition_; }
    const Traits& traits() const { return definition_->traits; }

    /// The post-op that applies this node to the value on `valuePort`. Empty if it cannot be fused there.
    std::optional<kernels::PostOp> postOp(int valuePort = 0) const {
        return traits().postOp ? traits().postOp(*this, valuePort) : std::nullopt;
    }

    bool has(int port) const { return port < std::ssize(inputs_) && inputs_[port].has_value(); }
    const TensorType& type(int port) const { return facts(port).type; }
    ElementType element(int port = 0) const { return type(port).element; }
    const Shape& shape(int port) const { return type(port).shape; }
    Extents extents(int port) const { return toExtents(shape(port)); }

    /// The input's constant value. Null when the port is absent or its value is known only at run time.
    const Tensor* constant(int port) const;

    /// The elements of a small input of a concrete shape. Each is a number, an expression, or unknown.
    Shape elements(int port) const;

    /// Makes outputTypes() return these, so that lowering does not run the shape rule again and again.
    void setOutputTypes(std::vector<TensorType> types) { outputs_ = std::move(types); }

    /// The same node with other types on its inputs.
    NodeContext withTypes(const std::function<TensorType(const TensorType&)>& change) const;

    /// The same context, referring to `copy`. Use it when the context must outlive the graph's own node.
    NodeContext pointedAt(const Node& copy) const { return {copy, *definition_, inputs_}; }

    /// For a Backward node, the context of its forward node.
    NodeContext forward() const;

    /// These run the shape rule. There is a type for each output port that the node has.
    std::vector<TensorType> outputTypes() const;
    Extents outputExtents() const {
        return toExtents(outputs_.empty() ? outputTypes().at(0).shape : outputs_[0].shape);
    }

    /// The node's attribute, or else the operator's fallback, or else null.
    template <class T>
    const T* find(std::string_view name) const {
        return std::get_if<T>(findAttribute(name));
    }

    /// Like find(), but throws Error when the attribute is absent and has no fallback.
    template <class T>
    const T& get(std::string_view name) const {
        const T* value = find<T>(name);
        if (!value)
            fail("the attribute '{}' is missing", name);
        return *value;
    }
    std::int64_t integer(std::string_view name) const { return get<std::int64_t>(name); }
    bool flag(std::string_view name) const { return integer(name) != 0; }
    float real(std::string_view name) const { return get<float>(name); }

private:
    const ValueFacts& facts(int port) const;
    const Attribute* findAttribute(std::string_view name) const;

    const Node* node_;
    const Operator* definition_;
    std::vector<std::optional<ValueFacts>> inputs_;
    std::vector<TensorType> outputs_;
};

} // namespace ty
