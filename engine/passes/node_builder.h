#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// Adds nodes and weights that do the work of one node, its origin. They are named after it, and the profiler
/// charges their time to it.
class NodeBuilder {
public:
    /// The nodes get the origin's opset, or `leastOpset` if that is later. An operator's meaning can change
    /// with its opset, so the caller names the earliest one whose meaning it relies on.
    NodeBuilder(Graph& graph, const Registry& registry, Node origin, int leastOpset = defaultOpset)
        : graph_(graph), registry_(registry), origin_(std::move(origin)), leastOpset_(leastOpset) {}

    Binding constant(const std::string& suffix, const Tensor& tensor) const;

    /// A small tensor of exact sizes: a constant if all are known, and otherwise a Sizes node.
    Source sizes(const std::string& suffix, const Shape& elements, const TensorType& type) const;

    /// Attributes that the operator does not have are dropped.
    Value add(const std::string& suffix, std::string_view op, std::vector<Source> inputs,
              Attributes attributes = {}) const;
    Value cast(const std::string& suffix, const Source& source, ElementType to) const;

    /// Turns the origin into the added node that produces `result`, so that it keeps its id, name and
    /// readers.
    void replaceOrigin(Value result) const;

private:
    Graph& graph_;
    const Registry& registry_;
    Node origin_;
    int leastOpset_;
};

} // namespace ty
