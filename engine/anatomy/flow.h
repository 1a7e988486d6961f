#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// How features flow through a graph that has no Modules. It follows only the wires that carry them, and not
/// those of weights, sizes and scales.
class Flow {
public:
    using NodeTest = std::function<bool(NodeId)>;

    Flow(Graph graph, const Registry& registry);

    const Graph& graph() const { return graph_; }
    const Node& node(NodeId id) const { return graph_.node(id); }
    const Analysis& analysis() const { return analysis_; }
    const std::vector<NodeId>& order() const { return analysis_.order; }
    bool precedes(NodeId one, NodeId other) const { return at(one).place < at(other).place; }

    /// Each of these lists a node once.
    const std::vector<NodeId>& sourcesOf(NodeId id) const { return at(id).sources; }
    const std::vector<NodeId>& readersOf(NodeId id) const { return at(id).readers; }
    std::optional<NodeId> soleReaderOf(NodeId id) const;

    /// The nodes on the paths from `first` to `last`, with both. Empty if there is no path.
    std::set<NodeId> between(NodeId first, NodeId last) const;

    /// The nearest node that `isWanted`, on a short path of nodes that only carry or are elementwise.
    std::optional<NodeId> nearestBefore(NodeId id, const NodeTest& isWanted) const;
    std::optional<NodeId> nearestAfter(NodeId id, const NodeTest& isWanted) const;

    /// The weights of a convolution or a linear layer. Null for any other node.
    const TensorType* weightsOf(NodeId id) const;

    bool isProjection(NodeId id) const { return isMatrixProduct(id) && weightsOf(id); }
    bool isProductOfFeatures(NodeId id) const { return isMatrixProduct(id) && sourcesOf(id).size() == 2; }
    bool isElementwise(NodeId id) const;

    /// Whether it only reshapes, reorders, casts or quantises its one source.
    bool onlyCarries(NodeId id) const;

    /// The first node at or before this one that does more than carry.
    NodeId originOf(NodeId id) const;

    /// Whether it is an input or output of the model, or the Switch or Merge next to one.
    bool isBoundary(NodeId id) const { return at(id).isBoundary; }

private:
    struct Links {
        std::size_t place = 0;
        std::vector<NodeId> sources;
        std::vector<NodeId> readers;
        bool isBoundary = false;
        bool varies = false; ///< It depends on the inputs, or at least on their sizes.
    };

    const Links& at(NodeId id) const { return links_[indexOf(id)]; }
    const Traits& traitsOf(NodeId id) const { return registry_.traitsOf(node(id)); }
    bool isMatrixProduct(NodeId id) const {
        return traitsOf(id).layer == LayerKind::MatrixProduct || node(id).is("Einsum");
    }
    bool carriesFeatures(const Node& reader, int port) const;
    std::optional<NodeId> nearest(NodeId id, std::vector<NodeId> Links::* way,
                                  const NodeTest& isWanted) const;

    Graph graph_;
    const Registry& registry_;
    Analysis analysis_;
    std::vector<Links> links_; ///< By node index.
};

} // namespace ty
