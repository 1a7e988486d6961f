#pragma once

#include "engine/ir/analysis.h"
#include "engine/ir/topology.h"

namespace ty {

/// What passes that replace a pattern of f32 nodes share. Its knowledge is of the graph as the pass received
/// it.
class Matcher {
public:
    Matcher(Graph& graph, const Registry& registry, const Analysis& analysis)
        : graph_(graph), before_(graph), registry_(registry), analysis_(analysis), readers_(graph) {}

    /// Null unless the node is that operator, has one f32 result of a concrete shape, and is still as it was.
    /// An empty `op` stands for any.
    const Node* nodeAt(NodeId id, std::string_view op = {}) const;
    const Node* producerOf(const Source& source, std::string_view op = {}) const;
    const Node* onlyReaderOf(const Node& node, std::string_view op = {}) const;
    const std::vector<Inlet>& readersOf(const Node& node) const { return readers_.of({node.id, 0}); }

    /// Empty when it is not known.
    std::optional<TensorType> typeOf(Value value) const {
        const ValueFacts* facts = analysis_.factsOf(value);
        return facts ? std::optional(facts->type) : std::nullopt;
    }
    NodeContext contextOf(const Node& node) const {
        return ty::contextOf(before_, registry_, analysis_, node.id);
    }
    const Tensor* boundTo(const Node& node, int port) const { return before_.boundTensor(node, port); }

    /// The one number that is bound to a port.
    std::optional<double> numberOn(const Node& node, int port) const;

    /// Of a node with two inputs: the port that does not read `producer`.
    static int portBeside(const Node& node, const Node& producer) {
        return node.source(0) == Source(Value{producer.id, 0}) ? 1 : 0;
    }

    /// Makes `root` that operator, and removes `inner`. It does nothing and returns false if something else
    /// reads those, or they run under another guard.
    bool replace(const Node& root, const std::set<NodeId>& inner, std::string_view op,
                 std::vector<Source> inputs, Attributes attributes = {});

    /// The same without the checks.
    void absorb(const Node& root, const std::set<NodeId>& inner, std::string_view op,
                std::vector<Source> inputs, Attributes attributes = {});

    /// Returns whether anything was replaced.
    bool finish();

private:
    Graph& graph_;
    const Graph before_;
    const Registry& registry_;
    const Analysis& analysis_;
    const Readers readers_;
    std::set<NodeId> changed_;
    std::set<NodeId> removed_;
};

} // namespace ty
