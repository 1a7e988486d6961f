#include "widgets/document/size_follower.h"

#include "engine/ops/builtin.h"

#include <algorithm>

namespace ty::ui {
namespace {

const Shape* inputShapeIn(const Graph& graph, NodeId id) {
    return graph.contains(id) && graph.node(id).is(own::input) ? attributeOf<Shape>(graph.node(id), "shape")
                                                               : nullptr;
}

/// Whether the node has the same attributes, weights and Constant inputs in both graphs.
bool hasSameConstants(const Graph& graph, const Graph& other, NodeId id) {
    const Node& node = graph.node(id);
    if (node.attributes != other.node(id).attributes || node.inputs != other.node(id).inputs)
        return false;
    return std::ranges::all_of(std::views::iota(0, node.inputCount()), [&](int port) {
        if (const Tensor* bound = graph.boundTensor(node, port))
            return *bound == *other.boundTensor(node, port);
        const Value* wire = node.wire(port);
        return !wire || !graph.node(wire->node).is("Constant") || hasSameConstants(graph, other, wire->node);
    });
}

} // namespace

bool SizeFollower::Finding::holdsIn(const Graph& graph) const {
    const Shape* shape = inputShapeIn(graph, input);
    return shape && (baked.isRewritten ? *shape == *inputShapeIn(*asFound, input) : *shape != oldShape) &&
           graph.contains(baked.node) && hasSameConstants(graph, *asFound, baked.node);
}

std::vector<BakedSize> SizeFollower::follow(const Graph& before, Graph& after, const FormerFacts& facts) {
    const std::vector<const Node*> inputs = before.nodesOf(own::input);
    const auto resized = std::ranges::find_if(inputs, [&](const Node* input) {
        const Shape* old = inputShapeIn(before, input->id);
        const Shape* now = inputShapeIn(after, input->id);
        return old && now && *old != *now;
    });
    if (resized == inputs.end())
        return {};
    const NodeId input = (*resized)->id;
    std::vector<BakedSize> found = followInputSizes(before, after, builtinOperators(), facts);
    const auto asFound = found.empty() ? nullptr : std::make_shared<const Graph>(after);
    std::erase_if(findings_, [&](const Finding& finding) { return !finding.holdsIn(before); });
    // Do not flag a constant twice: only the first finding knows the size that it was made for.
    std::erase_if(found, [&](const BakedSize& baked) {
        return !baked.isRewritten && std::ranges::any_of(findings_, [&](const Finding& earlier) {
            return !earlier.baked.isRewritten && earlier.baked.node == baked.node;
        });
    });
    for (const BakedSize& baked : found)
        findings_.push_back({baked, input, *inputShapeIn(before, input), asFound});
    return found;
}

std::vector<BakedSize> SizeFollower::findingsFor(const Graph& graph, NodeId input) const {
    std::vector<BakedSize> current;
    for (const Finding& finding : findings_) {
        if (finding.input == input && finding.holdsIn(graph))
            current.push_back(finding.baked);
    }
    return current;
}

std::vector<Diagnostic> SizeFollower::warnings(const Graph& graph) const {
    std::vector<Diagnostic> flagged;
    for (const Finding& finding : findings_) {
        if (const BakedSize& baked = finding.baked; !baked.isRewritten && finding.holdsIn(graph))
            flagged.push_back({Severity::Warning, baked.node, baked.port, baked.message});
    }
    return flagged;
}

} // namespace ty::ui
