#include "engine/anatomy/flow.h"

#include "engine/ir/bodies.h"
#include "engine/passes/rewriter.h"

#include <algorithm>

namespace ty {

Flow::Flow(Graph graph, const Registry& registry)
    : graph_(std::move(graph)),
      registry_(registry),
      analysis_(analyzeTopLevel(graph_, registry)),
      links_(graph_.indexLimit()) {
    for (std::size_t place = 0; const NodeId id : order()) {
        const Node& reader = node(id);
        Links& links = links_[indexOf(id)];
        links.place = place++;
        links.varies =
            analysis_.of(id).dependsOnInputs || reader.is(own::sizes) ||
            std::ranges::any_of(reader.inputs, [this](const Source& source) {
                return std::holds_alternative<Value>(source) && at(std::get<Value>(source).node).varies;
            });
        for (int port = 0; port < reader.inputCount(); ++port) {
            if (!carriesFeatures(reader, port))
                continue;
            const NodeId source = reader.wire(port)->node;
            if (std::vector<NodeId>& readers = links_[indexOf(source)].readers;
                readers.empty() || readers.back() != id) {
                readers.push_back(id);
                links.sources.push_back(source);
            }
        }
        const Node* first = reader.wire(0) ? &node(reader.wire(0)->node) : nullptr;
        links.isBoundary =
            isInterface(reader) || (reader.is(own::switchNode) && first && first->is(own::input));
        if (reader.is(own::output) && first && first->is(own::merge))
            links_[indexOf(first->id)].isBoundary = true;
    }
}

bool Flow::carriesFeatures(const Node& reader, int port) const {
    const Value* wire = reader.wire(port);
    const Operator* definition = registry_.find(reader);
    if (!wire || !at(wire->node).varies || (definition && !readsData(reader, *definition, port)))
        return false;
    const ValueFacts* facts = analysis_.factsOf(*wire);
    return !facts || facts->type.rank() > 1;
}

std::optional<NodeId> Flow::soleReaderOf(NodeId id) const {
    return readersOf(id).size() == 1 ? std::optional(readersOf(id)[0]) : std::nullopt;
}

std::set<NodeId> Flow::between(NodeId first, NodeId last) const {
    std::set<NodeId> before;
    for (std::vector pending{last}; !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        if (!precedes(id, first) && before.insert(id).second)
            std::ranges::copy(sourcesOf(id), std::back_inserter(pending));
    }
    std::set<NodeId> found;
    for (std::vector pending{first}; !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        if (before.contains(id) && found.insert(id).second)
            std::ranges::copy(readersOf(id), std::back_inserter(pending));
    }
    return found;
}

std::optional<NodeId> Flow::nearest(NodeId id, std::vector<NodeId> Links::* way,
                                    const NodeTest& isWanted) const {
    constexpr std::size_t mostTried = 32;
    std::vector<NodeId> reached{id};
    for (std::size_t next = 0; next < reached.size(); ++next) {
        for (const NodeId neighbour : at(reached[next]).*way | std::views::take(mostTried)) {
            if (isWanted(neighbour))
                return neighbour;
            if (reached.size() < mostTried && (isElementwise(neighbour) || onlyCarries(neighbour)))
                reached.push_back(neighbour);
        }
    }
    return std::nullopt;
}

std::optional<NodeId> Flow::nearestBefore(NodeId id, const NodeTest& isWanted) const {
    return nearest(id, &Links::sources, isWanted);
}

std::optional<NodeId> Flow::nearestAfter(NodeId id, const NodeTest& isWanted) const {
    return nearest(id, &Links::readers, isWanted);
}

const TensorType* Flow::weightsOf(NodeId id) const {
    const Traits& traits = traitsOf(id);
    if (!isMatrixProduct(id) && !traits.isConvolution())
        return nullptr;
    const int port = traits.quantisedWeightPort.value_or(1);
    if (const Tensor* bound = graph_.boundTensor(node(id), port))
        return &bound->type();
    const Value* wire = node(id).wire(port);
    const ValueFacts* facts = wire && !at(wire->node).varies ? analysis_.factsOf(*wire) : nullptr;
    return facts ? &facts->type : nullptr;
}

/// Those two lack the trait, since they cannot be fused.
bool Flow::isElementwise(NodeId id) const {
    return traitsOf(id).isElementwise || node(id).is("Where") || node(id).is("IsNaN");
}

bool Flow::onlyCarries(NodeId id) const {
    const Traits& traits = traitsOf(id);
    const bool quantises = traits.quantised == QuantisedRole::Quantiser ||
                           traits.quantised == QuantisedRole::Dequantiser ||
                           node(id).is("DynamicQuantizeLinear");
    return sourcesOf(id).size() == 1 &&
           (traits.keepsValues || traits.isView || traits.isIdentity || quantises);
}

NodeId Flow::originOf(NodeId id) const {
    while (onlyCarries(id))
        id = sourcesOf(id)[0];
    return id;
}

} // namespace ty
