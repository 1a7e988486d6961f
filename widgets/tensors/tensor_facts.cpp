#include "widgets/tensors/tensor_facts.h"

#include "engine/ir/bodies.h"
#include "engine/ops/builtin.h"
#include "widgets/common/plain_text.h"
#include "widgets/document/class_names.h"
#include "widgets/run/live_run.h"

namespace ty::ui {
namespace {

/// The input ports whose class scores pass into `value` with the classes in the same order.
std::vector<InputRef> scoresBefore(const Graph& graph, Value value) {

    const Node& node = graph.node(value.node);
    const Traits& traits = builtinOperators().traitsOf(node);
    if (node.is(own::switchNode) || (value.port == 0 && (traits.keepsRanking || traits.isView)))
        return {{node.id, 0}};
    if (node.is(own::bodyInput) && graph.node(node.parent).is(own::module))
        return {inputRefOf(graph, node)};
    if (const Node* inner = node.is(own::module) ? bodyOutputOf(graph, value) : nullptr)
        return {{inner->id, 0}};
    std::vector<InputRef> branches;
    for (int port = 0; node.is(own::merge) && value.port == 0 && port < node.inputCount(); ++port)
        branches.push_back({node.id, port});
    return branches;
}

bool isScoredBy(const Graph& graph, const Node& output, Value scores) {
    std::set<Value> seen;
    for (std::vector<InputRef> pending{{output.id, 0}}; !pending.empty();) {
        const Value* value = graph.node(pending.back().node).wire(pending.back().port);
        pending.pop_back();
        if (value && seen.insert(*value).second)
            std::ranges::copy(scoresBefore(graph, *value), std::back_inserter(pending));
    }
    return seen.contains(scores);
}

/// Falls back to the analysis at the run's sizes only for a symbolic shape, since that is a second analysis.
const ValueFacts* concreteFactsOf(const Document& document, const LiveRun& live, Value value) {
    const ValueFacts* facts = document.analysis().factsOf(value);
    return facts && isConcrete(facts->type) ? facts : live.store().sized().analysis().factsOf(value);
}

std::string outputPortName(const Document& document, Value value) {
    const Node& node = document.graph().node(value.node);
    if (node.outputCount() == 1)
        return "output";
    if (const Node* inner = bodyOutputOf(document.graph(), value))
        return localName(document.graph(), *inner);
    const Operator* definition = document.operatorOf(value.node);
    return definition && node.outputCount() <= std::ssize(definition->outputs)
               ? definition->outputs[value.port].name
               : std::format("output {}", value.port);
}

} // namespace

int TensorFacts::classAxis() const { return rank() == 4 && extents[2] * extents[3] == 1 ? 1 : rank() - 1; }

TensorFacts tensorFactsOf(const Document& document, const LiveRun& live, const TensorRef& tensorRef,
                          ElementType element, const Extents& extents) {
    const auto* value = std::get_if<Value>(&tensorRef.source);
    TensorFacts facts{element, extents, value == nullptr, tensorRef.gradientOf.has_value()};
    if (const Tensor* stored = storedTensorOf(document, live, tensorRef); stored && !stored->type().isTable())
        facts.stored = *stored;
    if (!value || extents.empty())
        return facts;
    const Graph& graph = document.graph();
    facts.isModelInput = graph.node(value->node).is(own::input);
    for (const Node* output : graph.nodesOf(own::output)) {
        if (!isScoredBy(graph, *output, *value))
            continue;
        facts.reachesOutput = true;
        if (const Texts* names = classNamesOf(graph, *output, extents[facts.classAxis()]))
            facts.classes = *names;
    }
    return facts;
}

std::optional<TensorType> expectedTypeOf(const Document& document, const LiveRun& live,
                                         const TensorRef& tensorRef) {
    const TensorType* type = nullptr;
    if (const auto* binding = std::get_if<Binding>(&tensorRef.source))
        type = &document.graph().weights().at(binding->weight).tensor.type();
    else if (const ValueFacts* facts = concreteFactsOf(document, live, std::get<Value>(tensorRef.source)))
        type = &facts->type;
    return type && isElement(type->element) && isConcrete(*type) ? std::optional(*type) : std::nullopt;
}

const Tensor* storedTensorOf(const Document& document, const LiveRun& live, const TensorRef& tensorRef) {
    const auto* binding = std::get_if<Binding>(&tensorRef.source);
    if (!binding || tensorRef.gradientOf || live.followsTraining())
        return nullptr;
    const Weight& weight = document.graph().weights().at(binding->weight);
    const std::optional<PlanFacts>& plan = live.store().live().plan;
    return weight.role == WeightRole::State && plan && plan->hasOwnStatistics ? nullptr : &weight.tensor;
}

QString titleOf(const Document& document, const TensorRef& tensorRef) {
    const Graph& graph = document.graph();
    const auto* value = std::get_if<Value>(&tensorRef.source);
    const std::string name =
        value ? localName(graph, graph.node(value->node)) + " " + outputPortName(document, *value)
              : std::get<Binding>(tensorRef.source).weight;
    return toQt(tensorRef.gradientOf ? "gradient of " + name : name);
}

} // namespace ty::ui
