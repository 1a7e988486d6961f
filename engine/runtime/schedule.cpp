#include "engine/runtime/schedule.h"

#include <algorithm>
#include <unordered_set>

namespace ty {
namespace {

bool allResultsAre(const NodeFacts& facts, bool (*isWanted)(const TensorType&)) {
    return facts.state == NodeState::Valid &&
           std::ranges::all_of(facts.outputs,
                               [&](const ValueFacts& output) { return isWanted(output.type); });
}

class Scheduler {
public:
    Scheduler(const Graph& graph, const Registry& registry, const Analysis& analysis)
        : graph_(graph), registry_(registry), analysis_(analysis) {
        std::ranges::copy_if(analysis.order, std::back_inserter(order_),
                             [&](NodeId id) { return graph.node(id).parent == topLevel; });
    }

    std::unordered_map<NodeId, Scheduled> run() && {
        findEvaluated();
        for (const NodeId id : order_)
            place(graph_.node(id));
        return std::move(schedule_);
    }

private:
    /// The nodes whose contents this one reads.
    std::vector<NodeId> dataSourcesOf(const Node& node) const {
        std::vector<NodeId> sources;
        const Operator& definition = *registry_.find(node);
        for (int port = 0; port < node.inputCount(); ++port) {
            if (node.wire(port) && !definition.unreadPorts.contains(port))
                sources.push_back(node.wire(port)->node);
        }
        return sources;
    }

    /// Of the nodes that follow from sizes alone, binding computes the small ones, and those that some shape
    /// needs. The others, such as a mask, would only make plans large, so they stay steps.
    void findEvaluated() {
        std::unordered_set<NodeId> followSizes;
        for (const NodeId id : order_) {
            const Node& node = graph_.node(id);
            const Operator& definition = *registry_.find(node);
            const std::vector<NodeId> sources = dataSourcesOf(node);
            const bool isPure = (definition.kernel || definition.dynamicShapeKernel || node.is(own::sizes)) &&
                                !definition.traits.isRandom && !node.joinsBranches() && !node.outputs.empty();
            Scheduled& entry = schedule_[id];
            if (!isPure || !std::ranges::all_of(sources, [&](NodeId at) { return followSizes.contains(at); }))
                continue;
            followSizes.insert(id);
            entry.isEvaluated =
                allResultsAre(analysis_.of(id), isSmall) && readsOnlySmallWeights(node) &&
                std::ranges::all_of(sources, [&](NodeId at) { return schedule_.at(at).isEvaluated; });
        }
        for (const NodeId id : order_ | std::views::reverse) {
            const Node& node = graph_.node(id);
            const Operator& definition = *registry_.find(node);
            for (int port = 0; port < node.inputCount(); ++port) {
                const Value* wire = node.wire(port);
                if (wire && followSizes.contains(wire->node) &&
                    (schedule_.at(id).isEvaluated ? !definition.unreadPorts.contains(port)
                                                  : decidesSizes(node, definition, analysis_.of(id), port)))
                    schedule_.at(wire->node).isEvaluated = true;
            }
        }
    }

    bool readsOnlySmallWeights(const Node& node) const {
        return std::ranges::all_of(std::views::iota(0, node.inputCount()), [&](int port) {
            const Tensor* weight = graph_.boundTensor(node, port);
            return !weight || isSmall(weight->type());
        });
    }

    void place(const Node& node) {
        const Operator& definition = *registry_.find(node);
        const NodeFacts& facts = analysis_.of(node.id);
        Scheduled& entry = schedule_.at(node.id);
        entry.hasOpenResults =
            node.is(own::loop)
                ? !allResultsAre(facts, [](const TensorType& type) { return isConcrete(type); })
                : definition.dynamicShapeKernel && !entry.isEvaluated;
        // If the branches may differ in shape, the result's follows from the branch that was taken.
        const bool followsBranch = node.is(own::merge) && !allResultsAre(facts, [](const TensorType& type) {
                                       return isExact(type);
                                   });
        for (const int port : node.wiredPorts()) {
            const Scheduled& producer = schedule_.at(node.wire(port)->node);
            // An Output only points at its value, so it can do without the shape.
            const bool awaitsShape = producer.hasOpenResults && (port == gatePort || !node.is(own::output));
            const bool awaitsContents =
                port != gatePort && !producer.isEvaluated && decidesSizes(node, definition, facts, port);
            entry.section = std::max(
                entry.section, producer.section + (awaitsShape || awaitsContents || followsBranch ? 1 : 0));
        }
    }

    const Graph& graph_;
    const Registry& registry_;
    const Analysis& analysis_;
    std::vector<NodeId> order_;
    std::unordered_map<NodeId, Scheduled> schedule_;
};

} // namespace

std::unordered_map<NodeId, Scheduled> schedule(const Graph& graph, const Registry& registry,
                                               const Analysis& analysis) {
    return Scheduler(graph, registry, analysis).run();
}

bool decidesSizes(const Node& node, const Operator& definition, const NodeFacts& facts, int port) {
    const PortKind kind = kindOfPort(node, definition, port);
    if (kind != PortKind::Position)
        return kind == PortKind::Setting;
    const Operator& owner = node.backwardOf ? *node.backwardOf->definition : definition;
    return owner.inputPort(port)->takesExpressions ||
           !allResultsAre(facts, [](const TensorType& type) { return isExact(type); });
}

} // namespace ty
