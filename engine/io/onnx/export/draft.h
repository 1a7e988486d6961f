#pragma once

#include "engine/analysis/type_outline.h"
#include "engine/ir/imported.h"

/// A graph on its way to ONNX. Rewrites keep the ids of the values that others read, so what the outline says
/// of those stays true.
namespace ty {

struct ExportDraft {
    Graph graph; ///< Without Modules, and in the inference phase.
    const Registry* registry = nullptr;
    std::shared_ptr<const TypeOutline> outline;
    Texts warnings;

    /// What the outline knows of a node's input.
    std::optional<TensorType> typeAt(const Node& node, int port) const;
    const TensorType* exactTypeAt(const Node& node, int port) const;
    std::optional<int> rankAt(const Node& node, int port) const;
    const Tensor* constantAt(const Node& node, int port) const;

    /// Adds an ONNX node beside `origin`, with its gate.
    Value add(const Node& origin, const std::string& op, std::vector<Source> inputs,
              Attributes attributes = {});
    Source addWeight(const Node& origin, const std::string& suffix, const Tensor& tensor);

    /// A scalar in the element type of the node's first input.
    Source numberLikeInput(const Node& node, const std::string& suffix, double number);

    /// Makes the node another operator, whose result its readers then get.
    void replace(NodeId id, const std::string& op, std::vector<Source> inputs, Attributes attributes = {});

    /// Moves the node's work to a new one that takes its name, so that replace() can add a step after it.
    Value detach(NodeId id);

    void eraseAttribute(NodeId id, const std::string& name);
    void setAttribute(NodeId id, const std::string& name, Attribute value);
    void warn(const Node& node, std::string_view message);
};

/// The node's whole-number attribute, or the fallback.
std::int64_t integerOr(const Node& node, std::string_view name, std::int64_t fallback);

/// Wires the readers of these Identities, producers first, to what those read. A gated one stays.
void bypass(Graph& graph, const std::vector<NodeId>& identities);

/// Whether it is a table that no ONNX sequence can hold.
bool isMixedTable(const ExportDraft& draft, Value value);

// Each of these rewrites one node into operators that ONNX has, or throws Error. They run in this order.

/// Tables whose entries differ in type, and operators that take a table where ONNX's do not.
void rewriteTables(ExportDraft& draft, NodeId id);

/// Windows that ONNX's shape inference or ONNX Runtime would place differently.
void rewriteWindow(ExportDraft& draft, NodeId id);

/// Settings and forms that only we have.
void rewriteOwnForms(ExportDraft& draft, NodeId id);

/// From the node's own opset to this one. It may add nodes, which need the same.
void moveToOpset(ExportDraft& draft, NodeId id, int opset);

} // namespace ty
