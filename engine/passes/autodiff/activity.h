#pragma once

#include "engine/analysis/analysis.h"
#include "engine/ir/bodies.h"

namespace ty {

/// The nodes of the top level and of each body, by parent, with producers before consumers.
using BodyOrders = std::map<NodeId, std::vector<NodeId>>;

BodyOrders bodyOrdersOf(const Graph& graph, const Analysis& analysis);

/// Whether a gradient can go back through this input port.
bool passesGradient(const Node& node, const Operator& definition, int port);

/// Activity analysis. A value or weight is active if it is a source or depends on one. Only those need
/// gradients.
class Activity {
public:
    Activity(const Graph& graph, const Registry& registry, const Analysis& analysis, const BodyOrders& orders,
             const std::vector<Source>& sources);

    bool isSource(const Source& source) const { return sources_.contains(source); }
    bool dependsOnSource(Value value) const { return dependents_.contains(value); }
    bool isActive(const Source& source) const;

    /// Makes `copy` as active as `original`.
    void noteCopy(Value original, Value copy);

    /// What the gradients of these outputs of a Loop can reach, in any iteration: the active values in its
    /// body, and the active weights that are bound there.
    std::set<Source> reachedFrom(NodeId loop, const std::vector<int>& outputs) const;

private:
    void markBody(NodeId parent, const Analysis& analysis, const BodyOrders& orders);
    void markLoop(const Node& loop, const Analysis& analysis, const BodyOrders& orders);

    const Graph& graph_;
    const Registry& registry_;
    std::set<Source> sources_;
    std::set<Value> dependents_;
};

} // namespace ty
