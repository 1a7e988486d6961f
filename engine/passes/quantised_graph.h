#pragma once

#include "engine/ir/topology.h"
#include "engine/passes/weighted_layers.h"

/// A quantised ONNX model spells each layer in f32, between nodes that quantise and dequantise. This is
/// shared by the passes that restate it in the integer operators, which a back end can run on bytes.
namespace ty {

/// Of a QuantizeLinear or DequantizeLinear between f32 and bytes, with one constant scale.
struct ByteGrid {
    ElementType element{};
    double scale = 0;
    double zero = 0;
    bool operator==(const ByteGrid&) const = default;
};

/// Reads a graph as a pass received it.
class QuantisedGraph {
public:
    QuantisedGraph(Graph graph, const Registry& registry, const Analysis& analysis)
        : graph_(std::move(graph)), registry_(registry), analysis_(analysis), readers_(graph_) {}

    const Graph& graph() const { return graph_; }
    const std::vector<Inlet>& readersOf(const Node& node) const { return readers_.of({node.id, 0}); }
    std::optional<Tensor> constant(const Node& node, int port) const {
        return constantOn(graph_, registry_, node, port);
    }

    /// Null unless the port reads that operator. An empty `op` stands for any.
    const Node* producer(const Node& node, int port, std::string_view op = {}) const;
    std::optional<ByteGrid> gridOf(const Node* node) const;

private:
    const Graph graph_;
    const Registry& registry_;
    const Analysis& analysis_;
    const Readers readers_;
};

bool hasQuantisedValues(const Graph& graph);

/// Those of `candidates` that nothing reads any more, and then what only they read among them.
void removeUnread(Graph& graph, std::set<NodeId> candidates);

Tensor byteScalar(double value);

} // namespace ty
