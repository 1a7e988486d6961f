#include "engine/passes/matcher.h"

#include <algorithm>

namespace ty {

const Node* Matcher::nodeAt(NodeId id, std::string_view op) const {
    const Node& node = before_.node(id);
    if ((!op.empty() && !node.is(op)) || node.outputCount() != 1 || node.gate || changed_.contains(id))
        return nullptr;
    const ValueFacts* facts = analysis_.factsOf({id, 0});
    return facts && facts->type.element == ElementType::F32 && isConcrete(facts->type) ? &node : nullptr;
}

const Node* Matcher::producerOf(const Source& source, std::string_view op) const {
    const auto* value = std::get_if<Value>(&source);
    return value ? nodeAt(value->node, op) : nullptr;
}

const Node* Matcher::onlyReaderOf(const Node& node, std::string_view op) const {
    return readersOf(node).size() == 1 ? nodeAt(readersOf(node)[0].node, op) : nullptr;
}

std::optional<double> Matcher::numberOn(const Node& node, int port) const {
    const Tensor* bound = boundTo(node, port);
    return bound && bound->size() == 1 && isNumber(bound->element()) ? std::optional(bound->at(0))
                                                                     : std::nullopt;
}

bool Matcher::replace(const Node& root, const std::set<NodeId>& inner, std::string_view op,
                      std::vector<Source> inputs, Attributes attributes) {
    const auto isInside = [&](const Inlet& reader) {
        return reader.node == root.id || inner.contains(reader.node);
    };
    for (const NodeId id : inner) {
        if (!std::ranges::all_of(readers_.of({id, 0}), isInside) ||
            analysis_.of(id).guard != analysis_.of(root.id).guard)
            return false;
    }
    absorb(root, inner, op, std::move(inputs), std::move(attributes));
    return true;
}

void Matcher::absorb(const Node& root, const std::set<NodeId>& inner, std::string_view op,
                     std::vector<Source> inputs, Attributes attributes) {
    std::vector<NodeId> origins;
    for (const NodeId id : inner)
        std::ranges::copy(before_.node(id).origins(), std::back_inserter(origins));
    std::ranges::copy(root.origins(), std::back_inserter(origins));
    const Operator& definition = registry_.get(op);
    graph_.update(root.id, [&](Node& node) {
        node.op = definition.type;
        node.domain = definition.domain;
        node.opset = std::clamp(defaultOpset, definition.opsets.first, definition.opsets.last);
        node.inputs = std::move(inputs);
        node.attributes = std::move(attributes);
        node.standsFor = std::move(origins);
    });
    changed_.insert(root.id);
    changed_.insert(inner.begin(), inner.end());
    removed_.insert(inner.begin(), inner.end());
}

bool Matcher::finish() {
    graph_.remove(removed_);
    return !changed_.empty();
}

} // namespace ty
