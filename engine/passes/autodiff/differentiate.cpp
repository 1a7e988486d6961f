#include "engine/passes/autodiff/differentiate.h"

#include "engine/analysis/dump.h"
#include "engine/passes/autodiff/backward_pass.h"

#include <algorithm>

namespace ty {
namespace {

void requireFloats(const Differentiation& shared, const Source& source) {
    const auto* value = std::get_if<Value>(&source);
    if (const std::optional<TensorType> type = shared.typeOf(source); type && !holds(*type, isFloat))
        fail("{} is {}, and only floats have gradients",
             value ? describe(shared.graph, *value) : std::get<Binding>(source).weight, toString(*type));
}

void seedObjective(const Differentiation& shared, BackwardPass& pass) {
    const Objective& objective = shared.request.objective;
    if (shared.graph.node(objective.value.node).parent != topLevel)
        fail("{} is inside a Loop, so it has a value for each iteration; differentiate a result of the Loop",
             describe(shared.graph, objective.value));
    requireFloats(shared, objective.value);
    pass.setCurrentNode(objective.value.node, "objective");
    Attributes ones{{"ones", std::int64_t{1}}};
    if (!objective.element.empty())
        ones = {{"element", objective.element}};
    const Value gradOutput = objective.takesLargest ? pass.addNode("MarkLargest", {objective.value})
                                                    : pass.filledLike(objective.value, ones);
    pass.addPart(objective.value, pass.marked(gradOutput, GradientMark::Kind::Seed, objective.value.port));
}

Value requestedGradientOf(Differentiation& shared, BackwardPass& pass, const Source& source) {
    const auto* value = std::get_if<Value>(&source);
    const NodeId scope = value ? shared.graph.node(value->node).parent : topLevel;
    if (scope == topLevel)
        return pass.gradientOf(source, shared.request.fillsWithZeros);
    const auto found = shared.innerGradients.find(*value);
    return found != shared.innerGradients.end() ? found->second
                                                : BackwardPass(shared, scope).gradientOf(source, true);
}

} // namespace

std::vector<Value> differentiate(Graph& graph, const Registry& registry, const GradientRequest& request,
                                 Phase phase, GradientTrail* trail) {
    Differentiation shared{graph, registry, request, phase, trail};
    for (const Source& source : request.sources)
        requireFloats(shared, source);
    BackwardPass pass(shared, topLevel);
    seedObjective(shared, pass);
    pass.walk(shared.orders.at(topLevel));
    std::vector<Value> gradients;
    std::ranges::transform(request.sources, std::back_inserter(gradients),
                           [&](const Source& source) { return requestedGradientOf(shared, pass, source); });
    return gradients;
}

std::string constantObjectiveWarning(const Graph& graph, const Registry& registry,
                                     const Objective& objective) {

    std::vector<Value> pending(objective.isSum() ? 1 : 0, objective.value);
    for (std::set<Value> seen; !pending.empty();) {
        const Value value = pending.back();
        pending.pop_back();
        const Node& node = graph.node(value.node);
        if (node.is("Softmax"))
            return std::format("{} is a Softmax, so its sum is constant and its gradient zero; differentiate "
                               "one element or a loss",
                               node.name);
        const Traits& traits = registry.traitsOf(node);
        const bool keepsSum = traits.keepsValues || traits.isLinearReduction;
        for (const int port : node.wiredPorts()) {
            if (port != gatePort && (node.is(own::merge) || (keepsSum && port == 0)) &&
                seen.insert(*node.wire(port)).second)
                pending.push_back(*node.wire(port));
        }
    }
    return {};
}

} // namespace ty
