#pragma once

#include "engine/io/pytorch/code/translation.h"

namespace ty::pytorch {

/// "torch.float32". Throws Error for a type that PyTorch cannot compute with.
Expr dtypeOf(ElementType element);

/// The statements of one node. Whatever it cannot give throws Error, with the reason.
class NodeWriter {
public:
    NodeWriter(Translation& translation, const Node& node);

    Translation& translation() const { return translation_; }
    const Node& node() const { return node_; }
    const Place& place() const { return place_; }

    /// Inputs whose types only a run tells are absent from it.
    const NodeContext& context() const { return context_; }
    bool has(int port) const { return node_.hasInput(port); }
    const TensorType& type(int port = 0) const;
    void requireType(int port = 0) const { type(port); }
    int rank(int port = 0) const { return type(port).rank(); }
    const TensorType& resultType() const;
    bool isRead(int output) const;

    /// The node that gives an input, if it is of this operator.
    const Node* producer(int port, OperatorName op) const;

    /// The one node that reads an output, if it is of this operator and runs whenever this node does.
    const Node* onlyReader(OperatorName op, int output = 0) const;

    // Reading inputs.

    /// Null unless the input is the same in every run, however the model is trained.
    const Tensor* fixed(int port) const;
    void requireFixed(int port) const;
    bool isFilledWith(int port, double value) const;

    Expr tensor(int port = 0);

    /// Whether the input is one value that Python holds as a number.
    bool isNumber(int port) const;

    /// A number of Python's where that is at hand, and otherwise a tensor.
    Expr numberOrTensor(int port);

    /// The inputs of an operation that broadcasts. At least one is a tensor, and the others may be numbers.
    Exprs operands(const std::vector<int>& ports);

    /// Each element of a short list, as an int of Python's.
    Exprs integers(int port);

    /// The size of an axis of an input.
    Expr sizeOf(int port, int axis);

    /// translation().canExpress() must accept the size.
    Expr size(const Dim& size);

    /// A literal, or a buffer. `source` is the weight that holds the values, if any does.
    Expr constantTensor(const Tensor& values, const Source& source);

    /// Adds the type and the device to the call of a function that makes a tensor.
    Expr made(Expr call, ElementType element) const;

    // Giving results.

    Statement& add(Statement statement);
    Expr temporary(const Expr& value, std::string hint = {});
    Expr declare(int output);
    void give(const Expr& value, int output = 0);
    void giveNumber(const Expr& value);

    /// Unpacks the value into all outputs.
    void giveAll(const Expr& value);

    /// Gives the result of a later node whose work this one has done too.
    void giveAs(const Node& later, const Expr& value);
    void requireWritten(int output) const;

    // Layers and their weights.

    /// Where a layer keeps the weight on a port.
    struct Slot {
        std::string name;
        Source source;
        bool isTransposed = false;
        std::optional<Extents> extents; ///< If they are not the weight's own.
    };

    /// Null unless the input is a weight itself.
    const std::string* weightName(const Source& source) const;
    const Weight* weight(int port) const;

    /// A layer without weights.
    Expr layer(const Expr& constructor);

    /// Whether PyTorch had a layer for this node alone, or the canvas names it.
    bool isLayerOfItsOwn() const;

    /// Whether PyTorch had it as a layer in a list.
    bool isListedLayer() const;

    /// A layer that holds these weights. Empty if one is computed, or if another kind of layer holds it.
    std::optional<Expr> layerWith(Expr constructor, const std::vector<Slot>& slots);

    /// The same for tensors that are put together already.
    std::optional<Expr> layerHolding(Expr constructor, std::vector<StoredTensor> tensors);

    /// A parameter that holds the transpose of a matrix. Empty if the matrix is held already.
    std::optional<Expr> transposedParameter(const std::string& weight, const Texts& path);

    StoredTensor stored(const std::string& name, const std::string& weight) const;

private:
    Source origin(int port) const { return translation_.originOf(node_.source(port)); }
    Operand operand(int port);
    bool holdsSizes(int port) const;
    Expr weightTensor(const std::string& name);
    Texts scope() const;
    Texts holdingScope() const; ///< The innermost around the node that is no layer.
    Texts layerPath(const std::vector<StoredTensor>& tensors);
    Texts freePath(const Texts& wanted);
    Expr addMember(Member member);
    Expr addTensorMember(const Texts& path, const StoredTensor& tensor);

    Translation& translation_;
    Listing& listing_;
    const Node& node_;
    NodeContext context_;
    Place place_;
};

} // namespace ty::pytorch
