#include "engine/analysis/reanalysis.h"

#include "engine/ir/topology.h"
#include <algorithm>

namespace ty {
namespace {

/// Tells which nodes' facts may be outdated, as the walk goes down the graph.
class Staleness {
public:
    /// Nodes with a diagnostic are always analysed again, because its message may name any other node.
    Staleness(const Graph& graph, const GraphChanges& changes, const std::vector<Diagnostic>& problems)
        : graph_(graph), changes_(changes), isMarked_(graph.indexLimit()), hasNewFacts_(graph.indexLimit()) {
        for (const NodeId id : changes.nodes)
            mark(id);
        for (const NodeId id : changes.bodies)
            mark(id);
        for (const Diagnostic& problem : problems)
            mark(problem.node);
    }

    bool isStale(const Node& node) const {
        // A Switch's rows, and whether a Merge's inputs can coincide, depend on predicates upstream.
        if (isMarked_[indexOf(node.id)] || readsChangedInput(node) || node.is(own::merge) ||
            node.is(own::switchNode))
            return true;
        const bool looksOutside =
            node.parent != topLevel && (node.sizesParameters || node.is(own::bodyInput));
        return looksOutside &&
               (changes_.nodes.contains(node.parent) || changes_.bodies.contains(node.parent) ||
                readsChangedInput(graph_.node(node.parent)));
    }

    void noteAnalysed(const Node& node, bool hasNewFacts) {
        hasNewFacts_[indexOf(node.id)] = hasNewFacts;
        mark(node.parent);
    }

    void markAll() { isMarked_.assign(isMarked_.size(), true); }

private:
    void mark(NodeId id) {
        if (graph_.contains(id))
            isMarked_[indexOf(id)] = true;
    }

    bool readsChangedInput(const Node& node) const {
        for (int port = gatePort; port < node.inputCount(); ++port) {
            const Value* wire = node.wire(port);
            const std::string* weight = wire ? nullptr : node.boundWeight(port);
            if (wire ? hasNewFacts_[indexOf(wire->node)] : weight && changes_.weights.contains(*weight))
                return true;
        }
        return false;
    }

    const Graph& graph_;
    const GraphChanges& changes_;
    std::vector<bool> isMarked_;
    std::vector<bool> hasNewFacts_;
};

} // namespace

const NodeFacts& FormerFacts::of(NodeId id) const {
    const NodeFacts* replaced = indexOf(id) < byIndex_.size() ? byIndex_[indexOf(id)] : nullptr;
    return replaced ? *replaced : current_.of(id);
}

const ValueFacts* FormerFacts::factsOf(Value value) const {
    const std::vector<ValueFacts>& outputs = of(value.node).outputs;
    return value.port < std::ssize(outputs) ? &outputs[value.port] : nullptr;
}

void FormerFacts::keep(NodeId id, NodeFacts replaced) {
    if (indexOf(id) >= byIndex_.size())
        byIndex_.resize(indexOf(id) + 1);
    if (!byIndex_[indexOf(id)])
        byIndex_[indexOf(id)] = &replaced_.emplace_back(std::move(replaced));
}

std::vector<NodeId> reanalyze(const Graph& graph, const Registry& registry, const GraphChanges& changes,
                              Analysis& analysis, const Preparation& prepare, FormerFacts* former) {
    std::vector<NodeId> order = topologicalOrder(graph);
    Staleness staleness(graph, changes, std::exchange(analysis.diagnostics, {}));
    for (const NodeId id : changes.nodes) {
        if (graph.contains(id) || !analysis.nodes.contains(id))
            continue;
        if (former)
            former->keep(id, std::move(analysis.nodes.at(id)));
        analysis.nodes.erase(id);
    }
    analysis.order.clear();
    bool isRewired = false;
    for (const NodeId id : order) {
        // The rows of a branch are named after predicates far upstream, and follow their shapes.
        if (!staleness.isStale(graph.node(id)) &&
            std::ranges::none_of(analysis.of(id).guard, &Condition::dividesRows))
            continue;
        if (prepare && prepare(id) && !std::exchange(isRewired, true))
            staleness.markAll();
        NodeFacts& facts = analysis.nodes[id];
        NodeFacts before = std::exchange(facts, {});
        analyzeNode(graph, registry, id, analysis);
        staleness.noteAnalysed(graph.node(id), facts != before);
        if (former)
            former->keep(id, std::move(before));
    }
    return std::exchange(analysis.order, isRewired ? topologicalOrder(graph) : std::move(order));
}

} // namespace ty
