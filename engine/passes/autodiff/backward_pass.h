#pragma once

#include "engine/ir/gradient_builder.h"
#include "engine/passes/autodiff/activity.h"
#include "engine/passes/autodiff/differentiate.h"

namespace ty {

/// What the backward pass of the top level shares with those of the Loops' bodies.
struct Differentiation {
    Graph& graph;
    const Registry& registry;
    const GradientRequest& request;
    Phase phase;
    GradientTrail* trail;

    // These three grow with the graph.
    Analysis analysis = analyze(graph, registry);
    BodyOrders orders = bodyOrdersOf(graph, analysis);
    Activity activity{graph, registry, analysis, orders, request.sources};

    std::map<NodeId, NodeId> originals;    ///< For each copy in a reversed Loop, the user's node.
    std::map<Value, Value> innerGradients; ///< For each source that is inside a Loop.

    NodeId originalOf(NodeId id) const { return originals.contains(id) ? originals.at(id) : id; }

    /// Empty if only a run tells.
    std::optional<TensorType> typeOf(const Source& source) const;
};

/// Reverse mode in one scope, which is the top level or the body of a reversed Loop. One walk visits each
/// node once, after all its readers. A gradient is live only in runs in which it flows, so an untaken branch
/// does no backward work.
class BackwardPass final : public GradientBuilder {
public:
    /// Memory that sums a gradient over the iterations of a reversed Loop.
    struct Total {
        Value value;
        bool isReached = false; ///< Whether a node adds to it.
    };

    /// The nodes that it adds get `scope` as their parent.
    BackwardPass(Differentiation& shared, NodeId scope)
        : shared_(shared), graph_(shared.graph), scope_(scope) {}

    /// Nodes that are added from here on are charged to node `id`, and run only when `gradOutput` is live.
    void setCurrentNode(NodeId id, std::string purpose, Value gradOutput = {});

    /// Adds a node, which `adjust` may change before it is analysed.
    Value add(std::string_view op, std::vector<Source> inputs, Attributes attributes,
              const std::function<void(Node&)>& adjust);
    /// Adds `op(value, model)`, where only the model's type matters.
    Value addLike(std::string_view op, Value value, const Source& model);
    /// Zeros, unless the attributes of FillLike say otherwise.
    Value filledLike(const Source& model, Attributes attributes = {});

    /// Records a gradient of the current node in the trail. A rule may pass its gradOutput on unchanged, so
    /// an Identity is added to give the debugger a node to stop at.
    Value marked(Value gradient, GradientMark::Kind kind, int port);

    void addPart(const Source& source, Value part) { parts_[source].push_back(part); }
    bool hasParts(const Source& source) const { return parts_.contains(source); }

    /// Runs the gradient rules of these nodes, from the last to the first.
    void walk(const std::vector<NodeId>& order);

    /// The sum of the parts. It is zeros if there are none, and with `fillsWithZeros` also in runs in which
    /// none is live.
    Value gradientOf(const Source& source, bool fillsWithZeros);

    /// Says that the source is the same in all iterations, and that `total` sums its gradient over them.
    void setTotal(const Source& source, Value total) { totals_[source] = {total}; }
    /// The total that a part of this source's gradient would reach unchanged, so that a node can add to it
    /// in place. Null if there is none.
    Total* totalBehind(Source source);
    /// After the walk, adds the source's parts to its total. Returns whether any gradient reaches that.
    bool finishTotal(const Source& source);

    const NodeContext& context() const override { return *context_; }
    Phase phase() const override { return shared_.phase; }
    Source input(int port) const override { return node_.source(port); }
    Value output() const override { return output_; }
    Value gradOutput() const override { return gradOutput_; }
    bool wants(int port) const override;
    std::vector<int> wantedPorts() const override;
    using GradientBuilder::addNode;
    Value addNode(std::string_view op, std::vector<Source> inputs, Attributes attributes) override;
    Value shapedLike(std::string_view op, Value value, int port) override;
    Value gradOutputIfLive(int port) override;
    void give(int port, const std::function<Value()>& make) override;
    void giveByKernel(std::vector<int> ports, const BackwardReads& reads) override;

private:
    Value sumOfParts(const Source& source);
    void propagate(Value value);
    bool passesWhole(const Node& node) const;
    NodeId firstReaderOf(const std::string& weight);

    Differentiation& shared_;
    Graph& graph_;
    NodeId scope_;
    std::map<std::string, NodeId> firstReaders_; ///< By weight.
    /// The contributions to each gradient, one from each reader.
    std::map<Source, std::vector<Value>> parts_;
    std::map<Source, Total> totals_;

    // The node whose rule is running.
    Node node_;
    std::unique_ptr<NodeContext> context_;
    Value output_;
    Value gradOutput_;
    std::size_t firstIndexOfRule_ = 0;
    std::string purpose_;
};

} // namespace ty
