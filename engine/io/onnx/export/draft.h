#pragma once

#include "engine/analysis/type_outline.h"
#include "engine/ir/imported.h"

/// The working copy of a graph that export rewrites into ONNX operators. Rewrites keep the ids of the values
/// that other nodes read, so the types in `outline` stay valid for those values.
namespace ty {

struct ExportDraft {
    Graph graph; ///< Has its Modules inlined, and is in the inference phase.
    const Registry* registry = nullptr;
    std::shared_ptr<const TypeOutline> outline;
    Texts warnings;

    /// These return what `outline` knows about a node's input, or nothing if it is unknown.
    std::optional<TensorType> typeAt(const Node& node, int port) const;
    const TensorType* exactTypeAt(const Node& node, int port) const;
    std::optional<int> rankAt(const Node& node, int port) const;
    const Tensor* constantAt(const Node& node, int port) const;

    /// Adds an ONNX node with the same parent and gate as `origin`.
    Value add(const Node& origin, const std::string& op, std::vector<Source> inputs,
              Attributes attributes = {});
    Source addWeight(const Node& origin, const std::string& suffix, const Tensor& tensor);

    /// A scalar in the element type of the node's first input.
    Source numberLikeInput(const Node& node, const std::string& suffix, double number);

    /// Changes the node's operator, inputs and attributes. The node keeps its id, and so its readers.
    void replace(NodeId id, const std::string& op, std::vector<Source> inputs, Attributes attributes = {});

    /// Copies the node to a new node, which takes over its name, and returns the copy's result. replace() can
    /// then turn the original into a node that follows the copy.
    Value detach(NodeId id);

    void eraseAttribute(NodeId id, const std::string& name);
    void setAttribute(NodeId id, const std::string& name, Attribute value);
    void warn(const Node& node, std::string_view message);
};

/// The node's integer attribute, or the fallback.
std::int64_t integerOr(const Node& node, std::string_view name, std::int64_t fallback);

/// Connects the readers of each Identity directly to its input. `identities` must be in topological order. An
/// Identity with a gate is skipped.
void bypass(Graph& graph, const std::vector<NodeId>& identities);

/// Whether the value is a table that no ONNX sequence can hold, because its entries differ in element type or
/// are not tensors.
bool isMixedTable(const ExportDraft& draft, Value value);

// Each of these rewrites one node into operators that ONNX has, or throws Error. They run in this order.

/// Rewrites mixed tables, and operators that take a table where ONNX's version does not.
void rewriteTables(ExportDraft& draft, NodeId id);

/// Rewrites convolutions and pools whose windows ONNX's shape inference or ONNX Runtime would place
/// differently.
void rewriteWindow(ExportDraft& draft, NodeId id);

/// Rewrites attributes and input forms that only Tensoryard's operators have.
void rewriteOwnForms(ExportDraft& draft, NodeId id);

/// Converts the node from its own opset to `opset`. Any nodes that this adds must be converted too.
void moveToOpset(ExportDraft& draft, NodeId id, int opset);

} // namespace ty
