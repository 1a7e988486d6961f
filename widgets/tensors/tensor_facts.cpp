#include "widgets/tensors/tensor_facts.h"

#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "widgets/charts/plain_text.h"
#include "widgets/model/class_names.h"
#include "widgets/model/live_run.h"

namespace ty::ui {
namespace {

/// The values in which what enters here still has each class in its place.
std::vector<Value> scoresAfter(const Graph& graph, Inlet inlet) {
    constexpr std::array keepers{"Softmax", "LogSoftmax", "Sigmoid", "Exp",     "Log",     "Identity",
                                 "Cast",    "Dropout",    "Flatten", "Reshape", "Squeeze", "Unsqueeze"};
    const Node& node = graph.node(inlet.node);
    const auto isNode = [&](const char* op) { return node.is(op); };
    if (inlet.port == gatePort)
        return {};
    if (node.is("Merge") || (inlet.port == 0 && std::ranges::any_of(keepers, isNode)))
        return {{node.id, 0}};
    if (node.is("Switch") && inlet.port == 0)
        return {{node.id, 0}, {node.id, 1}};
    if (node.is("Module")) {
        const std::vector<NodeId> ports = bodyOf(graph, node.id).inputs;
        return inlet.port < std::ssize(ports) ? std::vector<Value>{{ports[inlet.port], 0}}
                                              : std::vector<Value>();
    }
    if (node.is("BodyOutput") && graph.node(node.parent).is("Module")) {
        const std::vector<NodeId> ports = bodyOf(graph, node.parent).outputs;
        return {{node.parent, static_cast<int>(std::ranges::find(ports, node.id) - ports.begin())}};
    }
    return {};
}

std::vector<const Node*> outputsScoredBy(const Graph& graph, Value scores) {
    const Readers readers(graph);
    std::vector<const Node*> outputs;
    std::set<Value> seen;
    for (std::vector<Value> pending{scores}; !pending.empty();) {
        const Value value = pending.back();
        pending.pop_back();
        if (!seen.insert(value).second)
            continue;
        for (const Inlet inlet : readers.of(value)) {
            if (graph.node(inlet.node).is("Output") && inlet.port == 0)
                outputs.push_back(&graph.node(inlet.node));
            std::ranges::copy(scoresAfter(graph, inlet), std::back_inserter(pending));
        }
    }
    return outputs;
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

TensorFacts tensorFactsOf(const Document& document, const LiveRun& live, const Subject& subject,
                          ElementType element, const Extents& extents) {
    const auto* value = std::get_if<Value>(&subject.source);
    TensorFacts facts{element, extents, value == nullptr, subject.gradientOf.has_value()};
    if (const Tensor* stored = storedTensorOf(document, live, subject); stored && !stored->type().isTable())
        facts.stored = *stored;
    if (!value || extents.empty())
        return facts;
    const Graph& graph = document.graph();
    facts.isModelInput = graph.node(value->node).is("Input");
    for (const Node* output : outputsScoredBy(graph, *value)) {
        facts.reachesOutput = true;
        if (const Texts* names = classNamesOf(graph, *output, extents[facts.classAxis()]))
            facts.classes = *names;
    }
    return facts;
}

std::optional<TensorType> expectedTypeOf(const Document& document, const LiveRun& live,
                                         const Subject& subject) {
    const TensorType* type = nullptr;
    if (const auto* binding = std::get_if<Binding>(&subject.source))
        type = &document.graph().weights().at(binding->weight).tensor.type();
    else if (const ValueFacts* facts = live.sized().analysis().factsOf(std::get<Value>(subject.source)))
        type = &facts->type;
    return type && isElement(type->element) && isConcrete(*type) ? std::optional(*type) : std::nullopt;
}

const Tensor* storedTensorOf(const Document& document, const LiveRun& live, const Subject& subject) {
    const auto* binding = std::get_if<Binding>(&subject.source);
    if (!binding || subject.gradientOf)
        return nullptr;
    const Weight& weight = document.graph().weights().at(binding->weight);
    const std::optional<PlanFacts>& plan = live.results().plan;
    return weight.role == WeightRole::State && plan && plan->hasOwnStatistics ? nullptr : &weight.tensor;
}

QString titleOf(const Document& document, const Subject& subject) {
    const Graph& graph = document.graph();
    const auto* value = std::get_if<Value>(&subject.source);
    const std::string name =
        value ? localName(graph, graph.node(value->node)) + " " + outputPortName(document, *value)
              : std::get<Binding>(subject.source).weight;
    return toQt(subject.gradientOf ? "gradient of " + name : name);
}

} // namespace ty::ui
