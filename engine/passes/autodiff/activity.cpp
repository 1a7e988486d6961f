#include "engine/passes/autodiff/activity.h"

#include "engine/analysis/body_analysis.h"

#include <algorithm>

namespace ty {
namespace {

/// The types in a body are those of the first iteration, and a table or an optional may get floats later.
bool mayHoldFloats(const Node& node, const ValueFacts* facts) {
    return !facts || holds(facts->type, isFloat) ||
           (node.parent != topLevel && (facts->type.isTable() || facts->type.isNone()));
}

/// What the body gives to this output of its Loop.
Source resultInBody(const Graph& graph, const Body& body, int output) {
    return graph.node(body.outputs[output + 1]).source(0);
}

} // namespace

BodyOrders bodyOrdersOf(const Graph& graph, const Analysis& analysis) {
    BodyOrders orders;
    for (const NodeId id : analysis.order)
        orders[graph.node(id).parent].push_back(id);
    return orders;
}

bool passesGradient(const Node& node, const Operator& definition, int port) {
    const PortKind kind = kindOfPort(node, definition, port);
    return kind != PortKind::Setting && kind != PortKind::Position && kind != PortKind::Predicate;
}

Activity::Activity(const Graph& graph, const Registry& registry, const Analysis& analysis,
                   const BodyOrders& orders, const std::vector<Source>& sources)
    : graph_(graph), registry_(registry), sources_(sources.begin(), sources.end()) {
    markBody(topLevel, analysis, orders);
}

bool Activity::isActive(const Source& source) const {
    const auto* value = std::get_if<Value>(&source);
    return isSource(source) || (value && dependsOnSource(*value));
}

void Activity::noteCopy(Value original, Value copy) {
    if (isSource(original))
        sources_.insert(copy);
    if (dependsOnSource(original))
        dependents_.insert(copy);
}

void Activity::markBody(NodeId parent, const Analysis& analysis, const BodyOrders& orders) {
    for (const NodeId id : orders.at(parent)) {
        const Node& node = graph_.node(id);
        if (node.is(own::loop)) {
            markLoop(node, analysis, orders);
            continue;
        }
        const Operator& definition = *registry_.find(node);
        if ((!definition.gradient && !definition.lacksGradient) ||
            std::ranges::none_of(node.inputs, [this](const Source& source) { return isActive(source); }))
            continue;
        for (int port = 0; port < node.outputCount(); ++port) {
            const bool isIndexOrMask = definition.outputPort(port)->minor;
            if (!isIndexOrMask && mayHoldFloats(node, analysis.factsOf({id, port})))
                dependents_.insert({id, port});
        }
    }
}

void Activity::markLoop(const Node& loop, const Analysis& analysis, const BodyOrders& orders) {
    const Body body = bodyOf(graph_, loop.id);
    for (int port = firstCarriedPort; port < loop.inputCount(); ++port) {
        if (isActive(loop.source(port)))
            dependents_.insert({body.inputs[port], 0});
    }
    // A carried value that one iteration makes active is an active input of the next.
    for (bool hasGrown = true; hasGrown;) {
        markBody(loop.id, analysis, orders);
        hasGrown = false;
        for (int index = 0; index < carriedCount(loop); ++index) {
            if (isActive(resultInBody(graph_, body, index)))
                hasGrown = dependents_.insert({body.inputs[firstCarriedPort + index], 0}).second || hasGrown;
        }
    }
    for (int port = 0; port < loop.outputCount(); ++port) {
        if (port < carriedCount(loop) ? dependsOnSource({body.inputs[firstCarriedPort + port], 0})
                                      : isActive(resultInBody(graph_, body, port)))
            dependents_.insert({loop.id, port});
    }
}

std::set<Source> Activity::reachedFrom(NodeId loop, const std::vector<int>& outputs) const {
    std::map<NodeId, Body> bodies;
    const auto portsOf = [&](NodeId id) -> const Body& {
        return bodies.contains(id) ? bodies.at(id) : bodies[id] = bodyOf(graph_, id);
    };
    std::vector<Source> pending;
    std::ranges::transform(outputs, std::back_inserter(pending),
                           [&](int output) { return resultInBody(graph_, portsOf(loop), output); });
    std::set<Source> reached;
    while (!pending.empty()) {
        const Source source = pending.back();
        pending.pop_back();
        const auto* value = std::get_if<Value>(&source);
        if (!isActive(source) || !reached.insert(source).second || !value || !dependsOnSource(*value))
            continue;
        const Node& node = graph_.node(value->node);
        if (node.is(own::bodyInput)) {
            const Node& parent = graph_.node(node.parent);
            const Body& body = portsOf(parent.id);
            const auto port = static_cast<int>(std::ranges::find(body.inputs, node.id) - body.inputs.begin());
            if (port < firstCarriedPort + carriedCount(parent))
                pending.push_back(resultInBody(graph_, body, port - firstCarriedPort));
            if (parent.id != loop)
                pending.push_back(parent.source(port));
        } else if (node.is(own::loop)) {
            pending.push_back(resultInBody(graph_, portsOf(node.id), value->port));
            if (value->port < carriedCount(node))
                pending.push_back(node.source(firstCarriedPort + value->port));
        } else {
            for (int port = 0; port < node.inputCount(); ++port) {
                if (passesGradient(node, *registry_.find(node), port))
                    pending.push_back(node.source(port));
            }
        }
    }
    return reached;
}

} // namespace ty
