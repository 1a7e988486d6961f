#pragma once

#include "engine/analysis/analysis.h"
#include "engine/ir/topology.h"
#include "engine/passes/node_builder.h"
#include "engine/target/precision.h"

#include <any>

namespace ty {

/// What a node must be to match. A node with a gate, or one that has been replaced already, matches nothing.
struct NodeFilter {
    std::optional<OperatorName> op; ///< Empty for any.
    bool mustGiveF32 = false;       ///< The node must have one result, of f32. Its sizes may be open.

    NodeFilter() = default;
    NodeFilter(const char* onnxType) : op(onnxType) {} // NOLINT(google-explicit-constructor)
};

inline NodeFilter givesF32(NodeFilter filter = {}) {
    filter.mustGiveF32 = true;
    return filter;
}

class Rewriter;

/// A pass. It is offered each node in turn, producers first, and rewrites the graph if it finds its pattern
/// there.
using Pattern = void (*)(Rewriter&, const Node&);

/// Matches patterns in a graph and replaces them. Queries describe the graph as it was when the rewriter was
/// made, so the nodes and types that they return stay valid while the graph changes.
class Rewriter {
public:
    /// Patterns visit the nodes in the order of `analysis`, which must outlive the rewriter.
    Rewriter(Graph& graph, const Registry& registry, const Analysis& analysis,
             LayerArithmetic arithmetic = {});

    /// Returns whether the graph changed. If it did, the analysis and this rewriter are out of date.
    bool apply(Pattern pattern);

    // Matching. Each function that gives a node gives null if there is no match.

    const Graph& original() const { return original_; }
    const Registry& registry() const { return registry_; }
    const LayerArithmetic& arithmetic() const { return arithmetic_; }

    const Node* match(const Node& node, const NodeFilter& filter) const;
    const Node* producerOf(const Node& node, int port, const NodeFilter& filter = {}) const;
    const Node* producerOf(Value value, const NodeFilter& filter = {}) const;
    const Node* onlyReaderOf(const Node& node, const NodeFilter& filter = {}) const;
    const std::vector<InputRef>& readersOf(Value value) const;
    const std::vector<InputRef>& readersOf(const Node& node) const { return readersOf(Value{node.id, 0}); }

    const Operator& definitionOf(const Node& node) const { return *registry_.find(node); }
    const Traits& traitsOf(const Node& node) const { return registry_.traitsOf(node); }
    const NodeFacts& factsOf(const Node& node) const { return analysis_.of(node.id); }
    bool isValid(const Node& node) const { return factsOf(node).state == NodeState::Valid; }
    /// Empty when it is not known.
    std::optional<TensorType> typeOf(Value value) const;
    /// An input that this pattern has replaced with a constant appears as that constant.
    NodeContext contextOf(const Node& node) const;

    const Tensor* boundTensor(const Node& node, int port) const { return original_.boundTensor(node, port); }
    /// The value of a bound tensor that holds one number.
    std::optional<double> boundNumber(const Node& node, int port) const;
    /// The value on a port, if a short chain of nodes computes it from weights alone.
    std::optional<Tensor> constantOn(const Node& node, int port) const;

    /// The node with the changes that this pattern has made so far. The next change may invalidate it.
    const Node& current(const Node& node) const { return graph_.node(node.id); }
    /// What a port reads after the changes that this pattern has made so far.
    Source currentInput(const Node& node, int port) const { return resolved(current(node).source(port)); }

    // Checking uses.

    /// Whether the `inner` nodes are read only by `root` and by each other, and run exactly when `root` does.
    bool canAbsorb(const Node& root, const std::set<NodeId>& inner) const;

    // Replacing.

    NodeBuilder builderFor(const Node& origin);

    /// Turns `root` into the added node that produces `result`. The `absorbed` nodes are removed, and are
    /// added to `root`'s provenance.
    void replace(const Node& root, Value result, const std::set<NodeId>& absorbed = {});
    /// Removes a node. Its readers get `results` instead, one for each of its outputs.
    void replaceWith(const Node& node, const std::vector<Source>& results);
    /// Removes a node whose work its producer has taken over, and adds it to the producer's provenance.
    void mergeIntoProducer(const Node& node);
    /// Connects the original readers of `from` to `to`. Nodes that this pattern added keep reading `from`.
    void redirectReaders(Value from, Value to);

    void update(NodeId id, const std::function<void(Node&)>& change);
    /// Removes the node at the end if nothing reads it by then.
    void removeIfUnread(const Node& node) { maybeUnread_.insert(node.id); }

    /// Calls `make` the first time that this pattern asks about the value, so that its readers share the
    /// result.
    template <class Make>
    auto oncePer(Value value, const Make& make) {
        const auto [entry, isNew] = shared_.try_emplace(value);
        if (isNew)
            entry->second = make();
        return std::any_cast<decltype(make())>(entry->second);
    }

private:
    Source resolved(const Source& source) const;
    void finish();

    Graph& graph_;
    const Graph original_;
    const Registry& registry_;
    const Analysis& analysis_;
    LayerArithmetic arithmetic_;
    mutable std::optional<Readers> readers_; ///< Built on first use, since most patterns never need it.

    bool hasChanged_ = false;
    std::set<NodeId> replaced_;
    std::set<NodeId> removed_;
    std::set<NodeId> maybeUnread_;
    std::map<Value, Source> substitutes_;
    std::map<Value, std::any> shared_;
};

/// For a node with two inputs, returns the port that does not read `producer`.
inline int portNotReading(const Node& node, const Node& producer) {
    return node.source(0) == Source(Value{producer.id, 0}) ? 1 : 0;
}

/// Analyses a graph for a rewriter. The order leaves out the bodies of Loops, which are rewritten when they
/// are compiled.
Analysis analyzeTopLevel(const Graph& graph, const Registry& registry);

/// Runs one pattern over the top level, and returns whether the graph changed.
bool rewrite(Graph& graph, const Registry& registry, Pattern pattern);

} // namespace ty
