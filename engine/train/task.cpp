#include "engine/train/task.h"

#include "engine/analysis/rows.h"
#include "engine/core/text.h"
#include "engine/edit/parameters.h"
#include "engine/ir/bodies.h"
#include "engine/ir/bypass.h"
#include "engine/ir/routing.h"
#include "engine/ir/topology.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/control/preparation.h"
#include "engine/passes/autodiff/training.h"
#include "engine/passes/passes.h"
#include "engine/passes/specialise.h"
#include "engine/session/resizing.h"
#include "engine/train/preparation.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

using ops::LossKind;
using ops::lossTargetPort;

Value firstOutputOf(const Graph& graph) {
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    if (outputs.empty() || !outputs[0]->wire(0))
        fail("the model needs an Output that is wired");
    return *outputs[0]->wire(0);
}

/// Removes every node that the roots do not need, and throws if the rest has an error.
void pruneToRoots(Graph& graph, const std::vector<NodeId>& roots) {
    keepOnly(graph, neededBy(graph, roots));
    requireNoErrors(graph, analyze(graph, builtinOperators()));
}

/// Fixes each Switch that names a port for training to that port, so that what only its predicate needs can
/// go.
void fixSwitches(Graph& graph) {
    const Registry& registry = builtinOperators();
    const Graph original = graph;
    for (const Node* node : original.nodesOf(own::switchNode))
        registry.find(*node)->enterPhase(graph, registry, node->id, Phase::Training);
}

/// Weights a regression's loss so that it is that of the scaled target, although the model gives the target's
/// own units.
void measureInDeviations(Graph& graph, NodeId loss) {
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    const double deviation = outputs.empty() ? 1 : ops::settingOf(*outputs[0], "target_deviation", 1.F);
    const std::optional<LossKind> kind = ops::lossKindOf(graph.node(loss));
    if (deviation == 1 || (kind != LossKind::MeanSquared && kind != LossKind::MeanAbsolute))
        return;
    graph.update(loss, [&](Node& node) {
        const double unit = kind == LossKind::MeanSquared ? deviation * deviation : deviation;
        node.attributes["weight"] = static_cast<float>(ops::settingOf(node, "weight", 1.F) / unit);
    });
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

/// Opens again the axes that `stated` leaves open. The others keep their sizes, which may be new.
void reopenShape(Graph& graph, const Node& stated) {
    if (!graph.contains(stated.id))
        return;
    Shape shape = ops::settingOf<Shape>(stated, "shape");
    const auto sized = ops::settingOf<Shape>(graph.node(stated.id), "shape");
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        shape[axis] = shape[axis].isKnown() ? sized.at(axis) : shape[axis];
    setInputShape(graph, stated.id, shape);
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

std::int64_t largestIn(const Tensor& scores, const ops::AxisSplit& split, std::int64_t line) {
    return std::ranges::max(std::views::iota(std::int64_t{0}, split.length), {},
                            [&](std::int64_t place) { return scores.at(split.offset(line, place)); });
}

} // namespace

Task::Task(Graph graph, LossKind fallback, std::optional<std::int64_t> classAxis)
    : model_(graph),
      fallback_(fallback),
      classAxis_(classAxis),
      graph_(std::move(graph)),
      inputs_(dataInputsOf(graph_)) {
    const Registry& registry = builtinOperators();
    fallback = fallbackLossOf(graph_, fallback);
    graph_.remove(labelInputsOf(graph_));
    hasOwnLoss_ = ops::mainLossAmong(graph_, ops::lossesOf(graph_)).has_value();
    if (!hasOwnLoss_)
        graph_.connect(
            {addNode(graph_, registry.get(ops::lossTypes.at(static_cast<std::size_t>(fallback))), "loss"), 0},
            firstOutputOf(graph_));
    for (const NodeId id : topologicalOrder(graph_)) {
        if (!ops::lossKindOf(graph_.node(id)))
            continue;
        const Node& loss = graph_.node(id);
        if (ops::hasTarget(loss) && (!loss.wire(0) || loss.parent != topLevel))
            throw NodeError(id, loss.name +
                                    ": a loss needs a prediction wired to it, outside any module or loop");
        if (!loss.wire(0) || loopAround(graph_, id) != topLevel)
            throw NodeError(id, loss.name + ": a loss needs a value wired to it, outside any loop");
        losses_.push_back(id);
        if (!ops::hasTarget(loss) || loss.wire(lossTargetPort))
            continue;
        if (labels_ == topLevel)
            labels_ = graph_.add(
                {.name = "labels", .op = "Input", .domain = std::string(ownDomain), .outputs = Texts(1)});
        graph_.connect({id, lossTargetPort}, Value{labels_, 0});
    }
    mainLoss_ = ops::mainLossAmong(graph_, losses_).value_or(losses_.back());
    for (const NodeId id : losses_) {
        if (takesLabels(graph_.node(id)))
            measureInDeviations(graph_, id);
    }
    flat_ = graph_;
    applyBypasses(flat_);
    moved_ = inlineModules(flat_);
    bindInputDefaults(flat_);
    leaveTrainingMode(flat_);
    for (const NodeId id : losses_) {
        const Value* scores = flat_.contains(id) ? flat_.node(id).wire(0) : nullptr;
        const std::optional<std::int64_t> axis =
            classAxis || !scores ? classAxis : softmaxAxisOf(flat_, builtinOperators(), *scores);
        if (axis && ops::lossKindOf(graph_.node(id)) == LossKind::CrossEntropy)
            graph_.update(id, [&](Node& loss) { loss.attributes.emplace("axis", *axis); });
    }
    if (ops::lossKindOf(mainLoss()) == LossKind::BinaryCrossEntropy) {
        const auto thresholdOf = [&](Value value) {
            return comesFrom(flat_, builtinOperators(), value, "Sigmoid") ? 0.5 : 0;
        };
        thresholds_ = {thresholdOf(*flat_.node(mainLoss().id).wire(0)),
                       flat_.nodesOf(own::output).empty() ? 0 : thresholdOf(firstOutputOf(flat_))};
    }
}

bool Task::classifies() const {
    const std::optional<LossKind> kind = ops::lossKindOf(mainLoss());
    return takesLabels(mainLoss()) &&
           (kind == LossKind::CrossEntropy || kind == LossKind::BinaryCrossEntropy);
}

Graph Task::sizedFor(const Batch& batch) const {
    constexpr std::size_t mostKept = 64;
    auto known = sized_.find(batch.shapes());
    if (known == sized_.end()) {
        Graph graph = flat_;
        const InputValues values = valuesOf(batch);
        for (const auto& [id, tensor] : values) {
            setInputShape(graph, id, tensor.type().shape);
            graph.update(id, [](Node& node) { node.attributes.erase("samples"); });
        }
        resizeInputs(flat_, graph, values);
        if (sized_.size() == mostKept)
            sized_.clear();
        known = sized_.emplace(batch.shapes(), std::move(graph)).first;
    }
    Graph graph = known->second;
    for (const NodeId id : losses_) {
        if (const auto* axis = attributeOf<std::int64_t>(graph_.node(id), "axis"))
            graph.update(id, [&](Node& loss) { loss.attributes["axis"] = *axis; });
    }
    return graph;
}

Extents Task::extentsAt(InputRef inputRef, const Batch& batch) const {
    Graph graph = sizedFor(batch);
    fixSwitches(graph);
    const Value value = *graph.node(inputRef.node).wire(inputRef.port);
    pruneToRoots(graph, {value.node});
    const Analysis analysis = analyze(graph, builtinOperators());
    if (const ValueFacts* facts = analysis.factsOf(value)) {
        // The labels are for the whole batch, even where the loss gets only a branch's rows.
        Shape shape = facts->type.shape;
        if (RowDivider(graph, analysis).hasOwnRows(value))
            shape[0] = batch.inputs.at(interfaceName(inputs_[0])).extents().at(0);
        if (isConcrete(shape))
            return toExtents(shape);
    }
    // Some shapes are known only at run time.
    addResult(graph, value.node, value);
    Session session(graph,
                    {.settings = {.phase = Phase::Training}, .inputs = choicesOf(graph, valuesOf(batch))});
    session.run();
    return session.output(0).extents();
}

void Task::checkTrainable(const Batch& batch) const {
    const Graph graph = trainingGraphFor(batch);
    requireNoDoubts(graph);
    const Analysis analysis = analyze(graph, builtinOperators());
    for (const Node* norm : graph.nodesOf("BatchNormalization")) {
        const ValueFacts* data = norm->wire(0) ? analysis.factsOf(*norm->wire(0)) : nullptr;
        if (data && isConcrete(data->type) && !isFrozen(graph, norm->id) &&
            elementCount(toExtents(data->type.shape)) == data->type.shape[1].size())
            throw NodeError(norm->id, norm->name + ": one value for each channel cannot be normalised; train "
                                                   "with a larger batch, or freeze it");
    }
}

InputValues Task::valuesOf(const Batch& batch) const {
    InputValues values;
    for (const Node& input : inputs_)
        values[input.id] = batch.inputs.at(interfaceName(input));
    if (labels_ != topLevel && batch.labels)
        values[labels_] = *batch.labels;
    return values;
}

Graph Task::trainingGraphFor(const Batch& batch) const {
    Graph graph = sizedFor(batch);
    fixSwitches(graph);
    pruneToRoots(graph, losses_);
    return graph;
}

void Task::checkSizes(const Batch& batch) const { trainingGraphFor(batch); }

bool Task::choosesForWholeBatch(const Batch& batch) const {
    if (flat_.nodesOf(own::switchNode).empty())
        return false;
    const Graph graph = sizedFor(batch);
    const Analysis analysis = analyze(graph, builtinOperators());
    return std::ranges::any_of(graph.nodesOf(own::switchNode), [&](const Node* node) {
        const Value* predicate = node->wire(predicatePort);
        const ValueFacts* facts = predicate ? analysis.factsOf(*predicate) : nullptr;
        return predicate && analysis.of(predicate->node).dependsOnInputs && !(facts && facts->constant) &&
               !dividesRows(*node, analysis);
    });
}

/// Adds Outputs for the sum of the losses, and for the main one's prediction and target. Returns the sum.
Value Task::addLossResults(Graph& graph) const {
    const Value judged = *graph.node(mainLoss_).wire(0);
    const Value sum = sumLosses(graph, builtinOperators());
    const Value target = ops::hasTarget(mainLoss()) ? *graph.node(mainLoss_).wire(lossTargetPort) : judged;
    for (const Value value : {sum, judged, target})
        addResult(graph, mainLoss_, value);
    return sum;
}

Session Task::openTraining(const Batch& batch, SessionOptions options) const {
    Graph graph = trainingGraphFor(batch);
    for (const Node& input : options.keepsSizesOpen ? inputs_ : std::vector<Node>())
        reopenShape(graph, input);
    rewrite(graph, builtinOperators(), poolBeforeRelu);
    const Value loss = addLossResults(graph);
    for (const NodeId part : losses_.size() > 1 ? losses_ : std::vector<NodeId>())
        addResult(graph, part, {part, 0});
    options.inputs = choicesOf(graph, valuesOf(batch));
    options.settings.phase = Phase::Training;
    options.gradients = {{loss}, trainableWeightsOf(graph), false};
    return {std::move(graph), options};
}

StepResults Task::resultsOf(const Session& training) const {
    std::size_t next = 0;
    const auto nextNumber = [&] {
        const std::optional<Tensor> output = training.findOutput(next++);
        return output ? std::optional(output->at(0)) : std::nullopt;
    };
    StepResults results{nextNumber()};
    if (classifies()) {
        results.prediction = training.findOutput(next);
        results.target = training.findOutput(next + 1);
    }
    next += 2;
    for (const NodeId part : losses_.size() > 1 ? losses_ : std::vector<NodeId>()) {
        if (const std::optional<double> value = nextNumber())
            results.lossParts[part] = *value;
    }
    if (next < training.outputs().size() && !training.outputs()[next].isGradient)
        results.squaredNorm = nextNumber().value_or(0);
    return results;
}

Session Task::openInference(const Batch& batch, SessionOptions options) const {
    Graph graph = sizedFor(batch);
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    if (classifies() && !outputs.empty()) {
        std::vector<NodeId> roots;
        std::ranges::transform(outputs, std::back_inserter(roots), &Node::id);
        pruneToRoots(graph, roots);
    } else {
        pruneToRoots(graph, losses_);
        if (classifies())
            addResult(graph, mainLoss_, *graph.node(mainLoss_).wire(0));
        else
            addLossResults(graph);
    }
    options.inputs = choicesOf(graph, valuesOf(batch));
    options.settings.phase = Phase::Inference;
    return {std::move(graph), options};
}

InspectableStep Task::inspectableStep(const Batch& batch) const {
    InspectableStep step{sizedFor(batch), moved_};
    fixSwitches(step.graph);
    pruneToRoots(step.graph, losses_);
    step.loss = sumLosses(step.graph, builtinOperators());
    step.inputs = choicesOf(step.graph, valuesOf(batch));
    return step;
}

Batch Task::syntheticBatch(const InputChoices& choices) const {
    Graph graph = graph_;
    graph.remove({labels_});
    const Feed feed = makeFeed(graph, builtinOperators(), choices);
    Batch batch;
    for (const Node& input : inputs_)
        batch.inputs[interfaceName(input)] = feed.samples[0].at(input.id);
    const auto loss = std::ranges::find_if(losses_, [&](NodeId id) { return takesLabels(graph_.node(id)); });
    if (loss == losses_.end())
        return batch;
    const Node& node = graph_.node(*loss);
    Extents extents = extentsAt({node.id, 0}, batch);
    if (ops::lossKindOf(node) == LossKind::CrossEntropy)
        extents.erase(extents.begin() + classAxisOf(node, static_cast<int>(extents.size())));
    batch.labels = Tensor::generate(ElementType::F32, extents, [](std::int64_t) { return 0; });
    return batch;
}

void Task::judge(const Tensor& scores, bool isFirstOutput, const Tensor& labels,
                 const PredictionCallback& onPrediction) const {
    const bool isBinary = ops::lossKindOf(mainLoss()) == LossKind::BinaryCrossEntropy;
    const bool namesClasses = isInteger(scores.element()) || scores.element() == ElementType::Bool;
    const ops::AxisSplit split =
        isBinary || namesClasses
            ? ops::AxisSplit{scores.size(), 1, 1}
            : ops::splitAtAxis(scores.extents(), classAxisOf(mainLoss(), scores.type().rank()));
    if (labels.size() != split.lineCount() && labels.size() != scores.size())
        fail("the first output is {}, which cannot be compared with labels of {}", toString(scores.type()),
             toString(labels.extents()));
    for (std::int64_t line = 0; line < split.lineCount(); ++line) {
        const std::int64_t truth = labels.size() == split.lineCount() ? std::llround(labels.at(line))
                                                                      : largestIn(labels, split, line);
        if (namesClasses)
            onPrediction(truth, std::llround(scores.at(line)));
        else if (isBinary)
            onPrediction(truth, scores.at(line) > thresholds_.at(isFirstOutput ? 1 : 0) ? 1 : 0);
        else
            onPrediction(truth, largestIn(scores, split, line));
    }
}

} // namespace ty
