#include "engine/train/task.h"

#include "engine/core/text.h"
#include "engine/ir/bypass.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/settings.h"
#include "engine/passes/baked_sizes.h"
#include "engine/passes/specialise.h"
#include "engine/passes/training.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

using ops::LossKind;
using ops::lossTargetPort;

Value firstOutputOf(const Graph& graph) {
    const std::vector<const Node*> outputs = graph.nodesOf("Output");
    if (outputs.empty() || !outputs[0]->wire(0))
        fail("the model needs an Output that is wired");
    return *outputs[0]->wire(0);
}

std::set<NodeId> labelInputsOf(const Graph& graph) {
    const Readers readers(graph);
    const auto isTarget = [&](Inlet inlet) {
        return inlet.port == lossTargetPort && ops::lossKindOf(graph.node(inlet.node));
    };
    std::set<NodeId> ids;
    for (const Node* input : graph.nodesOf("Input")) {
        if (const std::vector<Inlet>& inlets = readers.of({input->id, 0});
            !inlets.empty() && std::ranges::all_of(inlets, isTarget))
            ids.insert(input->id);
    }
    return ids;
}

Graph flattened(Graph graph) {
    applyBypasses(graph);
    inlineModules(graph);
    return graph;
}

/// Nothing else is left, and an error in what is left is thrown.
void keepWhatServes(Graph& graph, const std::vector<NodeId>& roots) {
    keepOnly(graph, neededBy(graph, roots));
    requireNoErrors(graph, analyze(graph, builtinOperators()));
}

/// Gives those with a port for training that port, so that their predicates need not suit a batch.
void fixSwitches(Graph& graph) {
    const Registry& registry = builtinOperators();
    const Graph original = graph;
    for (const Node* node : original.nodesOf("Switch"))
        registry.find(*node)->enterPhase(graph, registry, node->id, Phase::Training);
    const Analysis analysis = analyze(graph, registry);
    const std::set<NodeId> needed = neededBy(graph, ops::lossesOf(graph));
    for (const Diagnostic& problem : analysis.diagnostics) {
        const Node& node = graph.node(problem.node);
        if (needed.contains(node.id) && node.is("Switch") && problem.port == 1 &&
            problem.severity == Severity::Error)
            throw NodeError(node.id, describe(graph, problem) +
                                         "; or set its port In training, and give each head a loss");
    }
}

void addResult(Graph& graph, NodeId owner, Value value) {
    const NodeId id = addHelper(graph, graph.node(owner), builtinOperators().get("Output"), {value}).node;
    graph.update(id, [](Node& node) { node.outputs.clear(); });
}

InputChoices choicesOf(const Graph& graph, const InputValues& values) {
    InputChoices choices;
    for (const auto& [id, tensor] : values) {
        if (graph.contains(id))
            choices.tensors[interfaceName(graph.node(id))] = tensor;
    }
    return choices;
}

std::vector<Source> trainableWeightsOf(const Graph& graph) {
    std::vector<Source> sources;
    for (const auto& [name, weight] : graph.weights()) {
        if (weight.role != WeightRole::Trainable)
            continue;
        if (weight.tensor.element() != ElementType::F32)
            fail("{} is {}, and only f32 weights can be trained; freeze it, or convert the model", name,
                 nameOf(weight.tensor.element()));
        sources.emplace_back(Binding{name});
    }
    if (sources.empty())
        fail("the loss depends on no weight that could be trained");
    return sources;
}

int classAxisOf(const Node& loss, int rank) {
    const auto* axis = attributeOf<std::int64_t>(loss, "axis");
    return ops::resolveAxis(axis ? *axis : 1, rank);
}

std::int64_t largestIn(const Tensor& scores, const ops::AxisSplit& split, std::int64_t line) {
    return std::ranges::max(std::views::iota(std::int64_t{0}, split.length), {},
                            [&](std::int64_t place) { return scores.at(split.offset(line, place)); });
}

/// Without a count of classes, the labels are shares.
void checkLabelRange(const Column& labels, std::span<const std::int64_t> samples,
                     std::optional<std::int64_t> classes, const std::string& scorer) {
    constexpr std::int64_t mostClassesListed = 12;
    for (const std::int64_t& sample : samples) {
        const Tensor values = labels.gather({&sample, 1});
        for (std::int64_t at = 0; at < values.size(); ++at) {
            const double label = values.at(at);
            if (const std::int64_t named = std::ssize(labels.classes);
                classes && label >= static_cast<double>(*classes) && label < static_cast<double>(named))
                fail("{}: its class is {}, but {} has only {} of the data's {}: {}{}", labels.placeOf(sample),
                     labels.classes[static_cast<std::size_t>(label)], scorer, *classes, named,
                     join(labels.classes | std::views::take(mostClassesListed), ", "),
                     named > mostClassesListed ? "…" : "");
            if (classes &&
                !(label >= 0 && label < static_cast<double>(*classes) && label == std::floor(label)))
                fail("{}: its label is {}, but the classes of {} are 0 to {}", labels.placeOf(sample),
                     formatElement(values, at), scorer, *classes - 1);
            if (!classes && !(label >= 0 && label <= 1))
                fail("{}: its label is {}, but those for {} must be from 0 to 1", labels.placeOf(sample),
                     formatElement(values, at), scorer);
        }
    }
}

} // namespace

std::vector<Node> dataInputsOf(const Graph& graph) {
    const std::set<NodeId> labels = labelInputsOf(graph);
    std::vector<NodeId> roots = ops::lossesOf(graph);
    std::ranges::transform(graph.nodesOf("Output"), std::back_inserter(roots), &Node::id);
    const std::set<NodeId> needed = neededBy(graph, roots);
    std::vector<Node> inputs;
    for (const Node* input : graph.nodesOf("Input")) {
        if (!input->hasInput(0) && needed.contains(input->id) && !labels.contains(input->id))
            inputs.push_back(*input);
    }
    if (inputs.empty())
        fail("the model needs an Input that leads to an Output or a loss");
    return inputs;
}

Task::Task(Graph graph, LossKind fallback) : graph_(std::move(graph)), inputs_(dataInputsOf(graph_)) {
    const Registry& registry = builtinOperators();
    graph_.remove(labelInputsOf(graph_));
    if (ops::lossesOf(graph_).empty())
        graph_.connect(
            {addNode(graph_, registry.get(ops::lossTypes.at(static_cast<std::size_t>(fallback))), "loss"), 0},
            firstOutputOf(graph_));
    for (const NodeId id : topologicalOrder(graph_)) {
        if (!ops::lossKindOf(graph_.node(id)))
            continue;
        if (!graph_.node(id).wire(0) || graph_.node(id).parent != topLevel)
            throw NodeError(id, graph_.node(id).name +
                                    ": a loss needs a prediction wired to it, outside any module or loop");
        losses_.push_back(id);
        if (graph_.node(id).wire(lossTargetPort))
            continue;
        if (labels_ == topLevel)
            labels_ = graph_.add(
                {.name = "labels", .op = "Input", .domain = std::string(ownDomain), .outputs = Texts(1)});
        graph_.connect({id, lossTargetPort}, Value{labels_, 0});
    }
    if (ops::lossKindOf(lastLoss()) == LossKind::BinaryCrossEntropy) {
        const Graph flat = flattened(graph_);
        const auto thresholdOf = [&](Value value) { return comesFrom(flat, value, "Sigmoid") ? 0.5 : 0; };
        thresholds_ = {thresholdOf(*flat.node(lastLoss().id).wire(0)),
                       flat.nodesOf("Output").empty() ? 0 : thresholdOf(firstOutputOf(flat))};
    }
}

bool Task::classifies() const {
    const std::optional<LossKind> kind = ops::lossKindOf(lastLoss());
    return takesLabels(lastLoss()) &&
           (kind == LossKind::CrossEntropy || kind == LossKind::BinaryCrossEntropy);
}

Graph Task::sizedFor(const Graph& flat, const Batch& batch) const {
    Graph graph = flat;
    for (const auto& [id, tensor] : valuesOf(batch)) {
        setInputShape(graph, id, tensor.type().shape);
        graph.update(id, [](Node& node) { node.attributes.erase("samples"); });
    }
    followInputSizes(flat, graph, builtinOperators());
    return graph;
}

InputValues Task::valuesOf(const Batch& batch) const {
    InputValues values;
    for (const Node& input : inputs_)
        values[input.id] = batch.inputs.at(interfaceName(input));
    if (labels_ != topLevel && batch.labels)
        values[labels_] = *batch.labels;
    return values;
}

void Task::checkLabels(const BatchMaker& batches) const {
    const DataPart& part = batches.part();
    if (labels_ == topLevel || part.samples.empty())
        return;
    if (!part.labels)
        fail("{}: it has no labels; name an array y or labels, or give --label", part.inputs[0].file);
    const Graph graph = sizedFor(flattened(graph_), batches.make(std::span(part.samples).first(1)));
    const Analysis analysis = analyze(graph, builtinOperators());
    for (const NodeId id : losses_) {
        const Node& loss = graph.node(id);
        const ValueFacts* scores = analysis.factsOf(*loss.wire(0));
        if (!takesLabels(loss) || !scores || !isConcrete(scores->type))
            continue;
        for (const Diagnostic& problem : analysis.diagnostics) {
            if (problem.node == id && problem.severity == Severity::Error)
                fail("{}: {}",
                     problem.port == lossTargetPort
                         ? part.labels->file + ": its labels do not fit " + loss.name
                         : loss.name,
                     problem.message);
        }
        const Extents extents = toExtents(scores->type.shape);
        const std::optional<LossKind> kind = ops::lossKindOf(loss);
        const bool areNumbered =
            kind == LossKind::CrossEntropy && elementCount(part.labels->extents) != elementCount(extents);
        if (kind == LossKind::CrossEntropy || kind == LossKind::BinaryCrossEntropy)
            checkLabelRange(*part.labels, part.samples,
                            areNumbered ? std::optional(extents[classAxisOf(loss, scores->type.rank())])
                                        : std::nullopt,
                            graph.node(loss.wire(0)->node).name);
    }
}

Graph Task::trainingGraphFor(const Batch& batch) const {
    Graph graph = sizedFor(flattened(graph_), batch);
    fixSwitches(graph);
    keepWhatServes(graph, losses_);
    return graph;
}

void Task::checkSizes(const Batch& batch) const { trainingGraphFor(batch); }

Session Task::openTraining(const Batch& batch, SessionOptions options) const {
    Graph graph = trainingGraphFor(batch);
    poolBeforeRelu(graph);
    const Value judged = *graph.node(lastLoss().id).wire(0);
    const Value loss = sumLosses(graph, builtinOperators());
    addResult(graph, lastLoss().id, loss);
    addResult(graph, lastLoss().id, judged);
    options.inputs = choicesOf(graph, valuesOf(batch));
    options.settings.phase = Phase::Training;
    options.gradients = {{loss}, trainableWeightsOf(graph), false};
    return {std::move(graph), options};
}

Session Task::openInference(const Batch& batch, SessionOptions options) const {
    Graph graph = sizedFor(flattened(graph_), batch);
    const std::vector<const Node*> outputs = graph.nodesOf("Output");
    if (classifies() && !outputs.empty()) {
        std::vector<NodeId> roots;
        std::ranges::transform(outputs, std::back_inserter(roots), &Node::id);
        keepWhatServes(graph, roots);
    } else {
        keepWhatServes(graph, losses_);
        const Value result =
            classifies() ? *graph.node(lastLoss().id).wire(0) : sumLosses(graph, builtinOperators());
        addResult(graph, lastLoss().id, result);
    }
    options.inputs = choicesOf(graph, valuesOf(batch));
    options.settings.phase = Phase::Inference;
    return {std::move(graph), options};
}

OpenStep Task::openStep(const Batch& batch) const {
    OpenStep step{graph_};
    applyBypasses(step.graph);
    step.moved = inlineModules(step.graph);
    step.graph = sizedFor(step.graph, batch);
    fixSwitches(step.graph);
    keepWhatServes(step.graph, losses_);
    step.loss = sumLosses(step.graph, builtinOperators());
    step.inputs = choicesOf(step.graph, valuesOf(batch));
    return step;
}

Batch Task::madeUpBatch(const InputChoices& choices) const {
    Graph graph = graph_;
    graph.remove({labels_});
    const Feed feed = makeFeed(graph, builtinOperators(), choices);
    fixSwitches(graph);
    keepWhatServes(graph, losses_);
    Batch batch;
    for (const Node& input : inputs_)
        batch.inputs[interfaceName(input)] = feed.samples[0].at(input.id);
    const auto loss = std::ranges::find_if(losses_, [&](NodeId id) { return takesLabels(graph_.node(id)); });
    if (loss == losses_.end())
        return batch;
    // Some shapes show only in a run.
    const Node node = graph.node(*loss);
    addResult(graph, node.id, *node.wire(0));
    Session session(graph,
                    {.settings = {.phase = Phase::Training}, .inputs = choicesOf(graph, valuesOf(batch))});
    session.run();
    Extents extents = session.output(0).extents();
    if (ops::lossKindOf(node) == LossKind::CrossEntropy)
        extents.erase(extents.begin() + classAxisOf(node, static_cast<int>(extents.size())));
    batch.labels = Tensor::generate(ElementType::F32, extents, [](std::int64_t) { return 0; });
    return batch;
}

void Task::judge(const Tensor& scores, bool isFirstOutput, const Batch& batch, const Verdicts& hear) const {
    const Tensor labels = batch.labels.value_or(Tensor());
    const bool isBinary = ops::lossKindOf(lastLoss()) == LossKind::BinaryCrossEntropy;
    const bool namesClasses = isInteger(scores.element()) || scores.element() == ElementType::Bool;
    const ops::AxisSplit split =
        isBinary || namesClasses
            ? ops::AxisSplit{scores.size(), 1, 1}
            : ops::splitAtAxis(scores.extents(), classAxisOf(lastLoss(), scores.type().rank()));
    if (labels.size() != split.lineCount() && labels.size() != scores.size())
        fail("the first output is {}, which cannot be compared with labels of {}", toString(scores.type()),
             toString(labels.extents()));
    for (std::int64_t line = 0; line < split.lineCount(); ++line) {
        const std::int64_t truth = labels.size() == split.lineCount() ? std::llround(labels.at(line))
                                                                      : largestIn(labels, split, line);
        if (namesClasses)
            hear(truth, std::llround(scores.at(line)));
        else if (isBinary)
            hear(truth, scores.at(line) > thresholds_.at(isFirstOutput ? 1 : 0) ? 1 : 0);
        else
            hear(truth, largestIn(scores, split, line));
    }
}

} // namespace ty
