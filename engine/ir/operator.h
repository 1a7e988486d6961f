#pragma once

#include "engine/core/strided_walk.h"
#include "engine/ir/graph.h"
#include "engine/ir/traits.h"

#include <deque>
#include <limits>

namespace ty {

class ChannelLinks;
class GradientBuilder;
class NodeContext;
class Registry;

enum class Phase : std::uint8_t { Inference, Training };

/// The palette's sections, in its order.
enum class Category : std::uint8_t {
    Data,
    Layers,
    Control,
    Blocks,
    Library,
    Activate,
    Normalise,
    Pool,
    Combine,
    Loss,
    Reshape,
    Maths,
    Logic,
    Tables,
    Strings,
    Select,
    Reduce,
    Vision,
    Signal,
    Quantise
};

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
    Predicate, ///< Takes a wire that chooses among branches.
    Parameter, ///< Usually bound to a weight.
    Setting,   ///< The shape rule needs its value. When a run computes it, a new section starts there.
    Position,  ///< A Setting that the shape rule needs only when `dependsOnRun` says so.
};

struct InputPort {
    std::string name;
    PortKind kind = PortKind::Data;
    bool optional = false;
    bool variadic = false; ///< The last port may stand for any number of them.
    WeightRole role = WeightRole::Constant;
    /// The element type of a number typed for this port. If empty, it is i64 for a Setting or Position, and
    /// otherwise the type of input 0.
    std::optional<ElementType> literalType;
    std::optional<Tensor> initial; ///< Bound when the node comes from the palette.
    OpsetRange opsets;
    std::string sizedBy; ///< The port counts as a Parameter while the node has the attribute of this name.
    /// For a Setting or Position: the shape rule can do with a value that is an expression, or unknown.
    bool takesExpressions = false;

    std::string shownWith; ///< The canvas offers the port only while the node has the attribute of this name.
};

struct OutputPort {
    std::string name;
    bool optional = false; ///< Only imported nodes have it.
    bool minor = false;    ///< Seldom wired, so the canvas draws it aside.
    bool variadic = false; ///< The last port may stand for any number of them.
};

struct AttributeSpec {
    std::string name;
    std::string label; ///< The label in the inspector. An empty label hides the attribute.
    AttributeKind kind = AttributeKind::Integer;
    std::optional<Attribute> fallback; ///< The value that applies when the node omits the attribute.
    std::optional<Attribute> initial;  ///< Set when the node comes from the palette.
    /// Pairs of a value and its label. When there are any, no other value is allowed.
    std::vector<std::pair<Attribute, std::string>> choices;
    bool isFlag = false;
    /// How many numbers the attribute has for each spatial axis. In the editor, a single number applies to
    /// all axes.
    int perSpatialAxis = 0;
    /// Set for attributes that size parameters. Reads the value off an imported node's weights.
    std::function<Attribute(const NodeContext&)> measure;
    /// Whether the attribute is used only by nodes that size their own parameters. ONNX has no such
    /// attribute.
    bool isForSizing = false;
    /// Attributes that would contradict this one, and that setting it in the editor removes.
    Texts replaces;
    OpsetRange opsets;
    std::string help;
};

/// How a layer initialises a parameter: `fill` everywhere, plus seeded noise within ±`spread`.
struct ParameterSpec {
    int port = 0;
    std::optional<Extents> extents; ///< Empty when the layer should not have this parameter.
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

/// A kernel is specialised to one node's attributes and shapes, so that calling it allocates nothing.
using Kernel = std::function<void(const KernelBuffers&)>;

/// A kernel whose output shapes depend on the data. It returns its results instead of filling buffers.
using DynamicShapeKernel = std::function<std::vector<Tensor>(const KernelBuffers&)>;

/// Row-major buffers for one call of a backward kernel. What its gradient rule did not ask for is null.
struct BackwardBuffers {
    /// The forward node's inputs, then its output, then gradOutput.
    std::span<const std::byte* const> inputs;
    std::span<std::byte* const> gradients; ///< Indexed by forward input port. They start as zeros.
    int result = 0;                        ///< The forward output that gradOutput belongs to.

    template <class T>
    const T* in(std::size_t port) const {
        return port < gradients.size() ? reinterpret_cast<const T*>(inputs[port]) : nullptr;
    }
    template <class T>
    const T* output() const {
        return reinterpret_cast<const T*>(inputs[gradients.size()]);
    }
    template <class T>
    const T* gradOutput() const {
        return reinterpret_cast<const T*>(inputs.back());
    }
    template <class T>
    T* gradient(std::size_t port = 0) const {
        return port < gradients.size() ? reinterpret_cast<T*>(gradients[port]) : nullptr;
    }
};

using BackwardKernel = std::function<void(const BackwardBuffers&)>;

/// What an operator's inputs may be, besides tensors of numbers.
struct Takes {
    bool strings = false;
    bool tables = false; ///< Also covers absent optionals.
    bool halves = false; ///< Its kernel handles f16 and bf16 itself. Otherwise they are computed in f32.
    bool lowBit = false;
};

inline constexpr Takes anyTensor{.strings = true, .halves = true, .lowBit = true};
inline constexpr Takes anyValue{.strings = true, .tables = true, .halves = true, .lowBit = true};

/// Everything about an operator, except how oneDNN runs it.
struct Operator {
    std::string type;
    std::string domain;
    OpsetRange opsets; ///< Stated only where ONNX lacks the operator in the default opset.
    Traits traits;
    std::string title;
    std::string namePrefix; ///< New nodes are called this, with a number.
    Category category = Category::Layers;
    Texts aliases; ///< What PyTorch and BigDL call it.
    std::string help;
    std::vector<InputPort> inputs;
    std::vector<OutputPort> outputs{{"Y"}};
    std::vector<AttributeSpec> attributes;
    Takes takes;

    /// The type of each output port. Throws Error when the node is wrong.
    std::function<std::vector<TensorType>(const NodeContext&)> infer;

    /// Whether even the ranks of the results are unknown before a run.
    std::function<bool(const NodeContext&)> dependsOnRun;

    /// Makes the portable kernel for concrete shapes. Empty for operators that the executor implements
    /// itself.
    std::function<Kernel(const NodeContext&)> kernel;
    std::function<DynamicShapeKernel(const NodeContext&)> dynamicShapeKernel; ///< Set instead of `kernel`.

    /// Set where each result is a strided view of a row-major input 0.
    std::function<std::vector<StridedView>(const NodeContext&)> views;

    /// Ports of which only the type matters. With concrete shapes, they are as good as constants.
    std::set<int> unreadPorts;

    /// How many outputs the settings ask for, where the last port is variadic. Zero if they do not say.
    std::function<int(const Graph&, const Node&)> outputCount;

    /// Counts floating-point operations for concrete shapes, with a multiply-add as 2. Empty means zero.
    std::function<double(const NodeContext&)> flops;

    /// The parameters that fit the node's input. Empty for operators that have none.
    std::function<std::vector<ParameterSpec>(const NodeContext&)> parameters;

    /// Says which axes of its ports must be narrowed together. Without it, none of them can be.
    std::function<void(ChannelLinks&)> channels;

    /// The node's settings in a few words, shown after the title.
    std::function<std::string(const NodeContext&)> summary;

    /// The gradient rule: adds the nodes that compute the inputs' gradients from gradOutput. Empty where the
    /// results are piecewise constant, as a comparison's are, so that no gradient flows.
    std::function<void(GradientBuilder&)> gradient;

    /// The operator is differentiable but its gradient is not implemented, so asking for it is an error.
    bool lacksGradient = false;

    /// Makes the backward kernel from the forward node, for a rule that calls GradientBuilder::giveByKernel.
    std::function<BackwardKernel(const NodeContext&)> backward;

    /// Rewrites a node into what it does in a phase.
    std::function<void(Graph&, const Registry&, NodeId, Phase)> enterPhase;

    /// Gives a node from the palette a body to start from.
    std::function<void(Graph&, NodeId)> createDefaultBody;

    /// The kind of its portable steps, which matches the kind of the equivalent oneDNN primitive. If empty,
    /// the operator's type in lower case is used.
    std::string stepKind;

    /// The operator exists only inside a body, as one of the body's ports.
    bool isPort = false;

    /// Only passes create this operator, so it appears in no file, palette or documentation page.
    bool isInternal = false;

    OperatorName name() const { return {domain, type}; }

    /// Null past the last port.
    const InputPort* inputPort(int port) const;
    std::string inputName(int port) const;
    const OutputPort* outputPort(int port) const;
    const AttributeSpec* attribute(std::string_view name) const;
    bool isVariadic() const { return !inputs.empty() && inputs.back().variadic; }
};

/// The forward node that a Backward node differentiates. The Backward node's inputs are the forward node's
/// inputs, then its output, then gradOutput.
struct BackwardOf {
    Node node;
    const Operator* definition = nullptr;
    std::vector<int> ports; ///< Each output is the gradient of one of these inputs.
    int result = 0;         ///< The forward output that gradOutput belongs to.

    int outputPort() const { return node.inputCount(); }
    int gradOutputPort() const { return node.inputCount() + 1; }
};

/// The kind of one of the node's input ports. A Backward node's ports take the kinds of the forward node's.
PortKind kindOfPort(const Node& node, const Operator& definition, int port);

/// False for a port of which the node uses only the type.
inline bool readsData(const Node& node, const Operator& definition, int port) {
    return !node.unreadPorts.contains(port) && !definition.unreadPorts.contains(port);
}

/// The operators, by domain and type.
class Registry {
public:
    Registry() = default;
    Registry(Registry&&) noexcept = default; ///< Move-only, since a copy would point into the original.

    /// Throws std::logic_error if its domain has an operator of that type already.
    void add(Operator definition);

    /// The operators that users can name, which excludes the internal ones.
    const std::deque<Operator>& operators() const { return operators_; }

    /// Null for an operator that we do not know.
    const Operator* find(const Node& node) const;
    /// An unknown operator has no traits.
    const Traits& traitsOf(const Node& node) const;

    /// Looks for the type among ONNX's operators, and then among our own. Throws Error if neither has it.
    const Operator& get(std::string_view type) const;

private:
    const Operator* find(OperatorName name) const;

    std::deque<Operator> operators_;
    std::deque<Operator> internal_;
    std::map<OperatorName, const Operator*> byName_;
};

/// Adds an unwired node with the settings that the palette starts from. `name` is without the parent's.
NodeId addNode(Graph& graph, const Operator& definition, const std::string& name = {},
               NodeId parent = topLevel);

/// For passes: adds a node that does some of `origin`'s work, and whose cost is attributed to `origin`.
Value addHelper(Graph& graph, const Node& origin, const Operator& definition, std::vector<Source> inputs,
                Attributes attributes = {});

} // namespace ty
