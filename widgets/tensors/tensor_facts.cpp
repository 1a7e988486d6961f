#include "widgets/tensors/tensor_facts.h"

#include "engine/data/inputs/text_inputs.h"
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

/// An axis of another size in every run has tokens if its size is their number. If the model fixes that
/// number, a last axis could as well hold features, unless it is one of a square.
std::set<int> tokenAxesOf(const Document& document, Value value, const Extents& extents, std::int64_t count) {
    const ValueFacts* facts = document.analysis().factsOf(value);
    const Node* ids = textInputOf(document.graph());
    const bool isFixed = ids && !ops::settingOf(*ids, "shape", Shape{Dim()}).empty() &&
                         ops::settingOf(*ids, "shape", Shape{Dim()}).back().isKnown();
    const int rank = static_cast<int>(extents.size());
    std::set<int> axes;
    for (int axis = rank > 1 ? 1 : 0; axis < rank; ++axis) {
        const bool isKnown = facts && facts->type.rank() == rank && facts->type.shape[axis].isKnown();
        const bool isLikely =
            isFixed ? axis < rank - 1 || rank <= 2 || (rank == 4 && extents[2] == count) : !isKnown;
        if (extents[axis] == count && isLikely)
            axes.insert(axis);
    }
    return axes;
}

void addSoundAndPhoto(TensorFacts& facts, const Graph& graph, Value value) {
    const bool isResult = std::ranges::any_of(
        graph.nodesOf(own::output), [&](const Node* output) { return output->source(0) == Source(value); });
    for (const OperatorName op : {own::input, own::output}) {
        for (const Node* node : graph.nodesOf(op)) {
            const auto rate = ops::settingOf<std::int64_t>(*node, "sample_rate");
            const bool isOwn = node->id == value.node || node->source(0) == Source(value);
            facts.isInModelOfSound = facts.isInModelOfSound || rate > 0;
            if (isOwn && ops::settingOf<std::string>(*node, "sound") == "log-mel")
                facts.isMel = true;
            else if (isOwn && rate > 0)
                facts.sampleRate = rate;
            if (ops::isDrawnOnPhoto(ops::presentationOf(*node)))
                facts.hasPhoto = isResult || (facts.isModelInput && facts.rank() == 4);
        }
    }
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

const Texts* TensorFacts::namesAlong(int axis) const {
    if (axis >= 0 && axis == classAxis() && !classes.empty())
        return &classes;
    return tokenAxes.contains(axis) ? &tokens : nullptr;
}

TensorFacts tensorFactsOf(const Document& document, const LiveRun& live, const TensorRef& tensorRef,
                          ElementType element, const Extents& extents) {
    const auto* value = std::get_if<Value>(&tensorRef.source);
    TensorFacts facts{element, extents, value == nullptr, tensorRef.gradientOf.has_value()};
    if (const Tensor* stored = storedTensorOf(document, live, tensorRef); stored && !stored->type().isTable())
        facts.stored = *stored;
    facts.tensorRef = tensorRef;
    if (const std::optional<Capture>& capture = live.store().live().capture)
        facts.tokens = capture->tokens;
    if (!value || extents.empty())
        return facts;
    const Graph& graph = document.graph();
    facts.isModelInput = graph.node(value->node).is(own::input);
    if (!facts.tokens.empty())
        facts.tokenAxes = tokenAxesOf(document, *value, extents, std::ssize(facts.tokens));
    if (!facts.isGradient)
        addSoundAndPhoto(facts, graph, *value);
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
