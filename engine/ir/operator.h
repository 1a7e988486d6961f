#pragma once

#include "engine/ir/graph.h"

#include <limits>

namespace ty {

class NodeContext;

/// The palette's sections, in its order.
enum class Category : std::uint8_t { Data, Layers, Control, Activate, Normalise, Pool, Combine, Reshape };

std::string_view nameOf(Category category);

/// The opsets in which a port or an attribute exists.
struct OpsetRange {
    int first = 1;
    int last = std::numeric_limits<int>::max();
    bool contains(int opset) const { return opset >= first && opset <= last; }
};

enum class PortKind : std::uint8_t {
    Data,      ///< Takes a wire on the canvas.
    Operand,   ///< Takes a wire, or a number typed in the inspector.
    Predicate, ///< Takes a wire that carries one boolean.
    Parameter, ///< Usually bound to a weight.
    Setting,   ///< The shape rule needs its value. When a run computes it, the plan is cut there.
};

struct InputPort {
    std::string name;
    PortKind kind = PortKind::Data;
    bool optional = false;
    bool variadic = false; ///< The last port may stand for any number of them.
    WeightRole role = WeightRole::Constant;
    ElementType settingType = ElementType::I64;
    std::optional<Tensor> initial; ///< Bound when the node comes from the palette.
    OpsetRange opsets;
};

struct OutputPort {
    std::string name;
    bool optional = false; ///< Only imported nodes have it.
    bool minor = false;    ///< Seldom wired, so the canvas draws it aside.
};

struct AttributeSpec {
    std::string name;
    std::string label; ///< In the inspector; empty hides it there.
    AttributeKind kind = AttributeKind::Integer;
    std::optional<Attribute> fallback; ///< What it means when the node leaves it out.
    std::optional<Attribute> initial;  ///< Set when the node comes from the palette.
    /// Pairs of a value and its label. When there are any, no other value is allowed.
    std::vector<std::pair<Attribute, std::string>> choices;
    bool isFlag = false;
    int perSpatialAxis =
        0; ///< How many numbers it has for each spatial axis. In the editor, one stands for all.
    /// Set for attributes that size parameters. Reads the value off an imported node's weights.
    std::function<Attribute(const NodeContext&)> measure;
    /// Attributes that would contradict this one, and that setting it in the editor removes.
    Texts replaces;
    OpsetRange opsets;
    std::string help;
};

/// A tensor that a layer makes for itself: `fill` everywhere, plus seeded noise within ±`spread`.
struct ParameterSpec {
    int port = 0;
    std::optional<Extents> extents; ///< Empty when the layer should not have it.
    double fill = 0;
    double spread = 0;
};

/// Row-major buffers for one call of a kernel. An absent input is null.
struct KernelBuffers {
    std::vector<const std::byte*> inputs;
    std::vector<std::byte*> outputs;

    template <class T>
    const T* in(std::size_t port) const {
        return port < inputs.size() ? reinterpret_cast<const T*>(inputs[port]) : nullptr;
    }
    template <class T>
    T* out(std::size_t port = 0) const {
        return port < outputs.size() ? reinterpret_cast<T*>(outputs[port]) : nullptr;
    }
};

/// Specialised to one node's attributes and shapes, so that calling it allocates nothing.
using Kernel = std::function<void(const KernelBuffers&)>;

/// Everything about an operator, except how oneDNN runs it.
struct Operator {
    std::string type;
    std::string domain;
    std::string title;
    std::string namePrefix; ///< New nodes are called this, with a number.
    Category category = Category::Layers;
    Texts aliases; ///< What PyTorch and BigDL call it.
    std::string help;
    std::vector<InputPort> inputs;
    std::vector<OutputPort> outputs{{"Y"}};
    std::vector<AttributeSpec> attributes;

    /// The type of each output port. Throws Error when the node is wrong.
    std::function<std::vector<TensorType>(const NodeContext&)> infer;

    /// Makes the portable kernel for concrete shapes. Empty for what the executor does itself.
    std::function<Kernel(const NodeContext&)> kernel;

    /// Output 0 holds input 0's bytes, so a plan needs no step when it is the only output.
    bool isView = false;

    /// For concrete shapes, counting a multiply-add as 2. Empty means none.
    std::function<double(const NodeContext&)> flops;

    /// The parameters that fit the node's input. Empty for operators that have none.
    std::function<std::vector<ParameterSpec>(const NodeContext&)> parameters;

    /// The node's settings in a few words, shown after the title.
    std::function<std::string(const NodeContext&)> summary;

    /// Null past the last port.
    const InputPort* inputPort(int port) const;
    std::string inputName(int port) const;
    const AttributeSpec* attribute(std::string_view name) const;
    bool isVariadic() const { return !inputs.empty() && inputs.back().variadic; }
};

class Registry {
public:
    void add(Operator definition) { operators_.push_back(std::move(definition)); }
    const std::vector<Operator>& operators() const { return operators_; }

    /// Null for an operator that we do not know.
    const Operator* find(const Node& node) const;

    /// Throws Error for an unknown type.
    const Operator& get(std::string_view type) const;

private:
    std::vector<Operator> operators_;
};

/// Adds an unwired node with the settings that the palette starts from.
NodeId addNode(Graph& graph, const Operator& definition, const std::string& name = {});

} // namespace ty
