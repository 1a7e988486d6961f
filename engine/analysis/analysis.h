#pragma once

#include "engine/analysis/guard.h"
#include "engine/ir/node_context.h"

#include <unordered_map>

namespace ty {

enum class Severity : std::uint8_t { Warning, Error };

struct Diagnostic {
    Severity severity = Severity::Error;
    NodeId node{};
    std::optional<int> port; ///< The input port at fault, if any.
    std::string message;     ///< Without the node's name.
    bool operator==(const Diagnostic&) const = default;
};

enum class NodeState : std::uint8_t {
    Valid,    ///< Its output types are known.
    Deferred, ///< Its output types depend on a value that only a run gives.
    Blocked,  ///< Something upstream is invalid.
    Invalid,  ///< It has an error of its own.
};

struct NodeFacts {
    NodeState state = NodeState::Valid;
    Guard guard;                     ///< When the node runs.
    std::vector<Guard> outputGuards; ///< When each output is live.
    std::vector<ValueFacts> outputs; ///< Empty unless the node is valid.

    /// The inputs that hold rows of other branches too, and so are divided before the node reads them. Each
    /// has the number of leading axes that broadcasting adds to it.
    std::map<int, int> dividedPorts;
    bool dependsOnInputs = false;

    bool canRun() const { return state == NodeState::Valid || state == NodeState::Deferred; }
    bool operator==(const NodeFacts&) const = default;
};

/// Types, small constants, guards and problems, for every node of one graph.
struct Analysis {
    std::vector<NodeId> order;
    std::unordered_map<NodeId, NodeFacts> nodes;
    std::vector<Diagnostic> diagnostics;

    const NodeFacts& of(NodeId id) const { return nodes.at(id); }
    const Guard& guardOf(Value value) const { return of(value.node).outputGuards[value.port]; }

    /// The value's type and constant. Null when its type is not known.
    const ValueFacts* factsOf(Value value) const;
    bool hasErrors() const;
};

/// Shape inference. It reports every problem and never throws for one. The graph must pass verify().
Analysis analyze(const Graph& graph, const Registry& registry);

/// Extends `analysis` by one node, whose producers it must hold already.
void analyzeNode(const Graph& graph, const Registry& registry, NodeId id, Analysis& analysis);

/// Builds a node's context, in which inputs of unknown type are absent. The operator must be registered.
NodeContext contextOf(const Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id);

/// Whether a value of this type is so small that the analysis would compute it, if it were constant.
bool isSmall(const TensorType& type);

/// Whether even the ranks of the node's results are unknown before a run. Throws Error for a wrong setting.
bool waitsForRun(const NodeContext& context);

/// Runs the shape rule of a node whose inputs have concrete types, and whose settings are constants. Throws
/// Error.
std::vector<TensorType> inferConcreteTypes(const NodeContext& context);

/// Throws Error when an attribute is not one that the operator takes, in kind or in value.
void checkAttributes(const Node& node, const Operator& definition);

/// The parameters that a layer which sizes its own should have. Empty for other nodes. Throws Error when no
/// size follows from the node's input and attributes.
std::vector<ParameterSpec> wantedParameters(const NodeContext& context);

/// The node's floating-point operations in one run. Zero unless all its input shapes are concrete.
double flopsOf(const Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id);

/// "dense2: expected 128 features, got 64"
std::string describe(const Graph& graph, const Diagnostic& diagnostic);

/// Throws one Error that lists every error, if there is any.
void requireNoErrors(const Graph& graph, const Analysis& analysis);

} // namespace ty
