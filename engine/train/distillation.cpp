#include "engine/train/distillation.h"

#include "engine/core/text.h"
#include "engine/data/model_needs.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/ops/control/preparation.h"
#include "engine/passes/node_builder.h"

#include <algorithm>

namespace ty {
namespace {

/// Softens both models' probabilities, so that the student also learns how the teacher ranks wrong classes.
constexpr double temperature = 2;

/// The update of a larger table would cost more than the few rows that a batch reads can gain.
constexpr std::int64_t largestTrainedTable = 1 << 18;

/// Returns the teacher's Input with the student's preparation.
Node preparedLike(Node teacher, const Node& student) {
    for (const auto& listOf :
         {ops::pictureAttributes, ops::textAttributes, ops::soundAttributes, ops::tableAttributes}) {
        for (const AttributeSpec& spec : listOf()) {
            const auto own = student.attributes.find(spec.name);
            if (own != student.attributes.end())
                teacher.attributes.insert(*own);
            if (teacher.attributes.contains(spec.name) &&
                (own == student.attributes.end() || own->second != teacher.attributes.at(spec.name)))
                fail("its input {} has another '{}' than the model's, so the two would read the data "
                     "differently",
                     teacher.name, spec.name);
        }
    }
    return teacher;
}

/// Returns the scores that are to match the teacher's.
Value scoresMatching(const Graph& student, const Analysis& analysis, const TaughtOutput& taught) {
    const Node& output = *student.nodesOf(own::output).at(taught.index);
    const Node* activation = finalActivationOf(student, output);
    if ((activation ? activation->op : "") != taught.activation)
        fail("{}: only one of the model and its teacher ends in a {}", output.name,
             activation ? activation->op : taught.activation);
    const Value scores = *(activation ? *activation : output).wire(0);
    const ValueFacts* facts = analysis.factsOf(scores);
    if (facts && !std::ranges::equal(facts->type.shape | std::views::drop(1),
                                     taught.shape | std::views::drop(1), std::not_fn(&Dim::conflictsWith)))
        fail("{}: it is {}, but the teacher's is {}", output.name, toString(facts->type.shape),
             toString(taught.shape));
    return scores;
}

/// Builds the loss of one output from ordinary nodes, each of which gives one number.
class DistanceBuilder {
public:
    DistanceBuilder(Graph& graph, Value scores, Value answers)
        : builder_(graph, builtinOperators(), graph.node(scores.node)), scores_(scores), answers_(answers) {}

    /// Classes get the squared error too. It is small beside the divergence of confident scores, and it keeps
    /// the level of values that only look like classes, as an embedding does.
    Value distance(const TaughtOutput& taught) const {
        if (taught.activation == "Sigmoid")
            return binaryDivergence();
        const Value error = squaredError(taught.variance);
        return taught.classAxis ? add("Add", {divergence(*taught.classAxis), error}) : error;
    }

private:
    Value add(std::string_view op, std::vector<Source> inputs, Attributes attributes = {}) const {
        return builder_.add("distance", op, std::move(inputs), std::move(attributes));
    }
    Value times(Value value, double factor) const {
        return add("Mul",
                   {value, builder_.constant("factor", Tensor::fromValues(ElementType::F32, {}, {factor}))});
    }
    Value mean(Value value) const { return add("ReduceMean", {value}, {{"keepdims", std::int64_t{0}}}); }

    Value squaredError(double variance) const {
        const Value gap = add("Sub", {scores_, answers_});
        return times(mean(add("Mul", {gap, gap})), 1 / variance);
    }

    /// The Kullback–Leibler divergence, scaled so that the temperature leaves its gradient's size alone.
    Value divergence(std::int64_t axis) const {
        const auto logsOf = [&](Value value) {
            return add("LogSoftmax", {times(value, 1 / temperature)}, {{"axis", axis}});
        };
        const Value wanted = logsOf(answers_);
        const Value terms = add("Mul", {add("Exp", {wanted}), add("Sub", {wanted, logsOf(scores_)})});
        const Value sums = add("ReduceSum", {terms, builder_.constant("axes", Tensor::fromIntegers({axis}))});
        return times(mean(sums), temperature * temperature);
    }

    /// The same divergence for answers of yes or no, from their scores.
    Value binaryDivergence() const {
        const Value rise = add("Sub", {add("Softplus", {scores_}), add("Softplus", {answers_})});
        const Value tangent = add("Mul", {add("Sigmoid", {answers_}), add("Sub", {scores_, answers_})});
        return mean(add("Sub", {rise, tangent}));
    }

    NodeBuilder builder_;
    Value scores_;
    Value answers_;
};

void addDistillationLoss(Graph& graph, Value scores, const TaughtOutput& taught) {
    const NodeId answers =
        graph.add({.name = taught.input,
                   .op = "Input",
                   .domain = std::string(ownDomain),
                   .attributes = {{"name", taught.input}, {"shape", Shape(taught.shape.size())}},
                   .outputs = Texts(1)});
    const Value distance = DistanceBuilder(graph, scores, {answers, 0}).distance(taught);
    const NodeId loss = addNode(graph, builtinOperators().get("ScalarLoss"), "distance from " + taught.input);
    graph.connect({loss, 0}, distance);
}

/// The teacher's answers come without dropout, so its noise would only keep the student from them.
void removeDropout(Graph& graph) {
    const Graph original = graph;
    for (const Node* dropout : original.nodesOf("Dropout")) {
        if (dropout->outputCount() == 1 && ops::settingOf(*dropout, "scale", std::int64_t{1}) != 0) {
            const NodeBuilder builder(graph, builtinOperators(), *dropout);
            builder.replaceOrigin(builder.add("off", "Identity", {dropout->source(0)}));
        }
    }
}

/// The answers are those of inference, so each branch must learn the rows that it gets there.
void freeSwitches(Graph& graph) {
    for (const NodeId id : graph.nodeIds()) {
        if (graph.node(id).is(own::switchNode))
            graph.update(id, [](Node& node) { node.attributes.erase("in_training"); });
    }
}

void freezeLargeTables(Graph& graph) {
    for (const Node& node : graph.nodes()) {
        const bool looksUp = node.is("Gather") || node.is(own::embedding);
        for (int port = 0; looksUp && port < node.inputCount(); ++port) {
            const Tensor* table = graph.boundTensor(node, port);
            if (table && table->size() > largestTrainedTable && isFloat(table->element()))
                setWeightRole(graph, *node.boundWeight(port), WeightRole::Frozen);
        }
    }
}

} // namespace

Graph preparedLike(Graph teacher, const Graph& student) {
    const std::vector<Node> own = dataInputsOf(student);
    const std::vector<Node> theirs = dataInputsOf(teacher);
    if (!std::ranges::equal(own, theirs, {}, interfaceName, interfaceName))
        fail("it takes {}, but the model takes {}", join(theirs, ", ", interfaceName),
             join(own, ", ", interfaceName));
    for (std::size_t index = 0; index < own.size(); ++index)
        teacher.put(preparedLike(theirs[index], own[index]));
    return teacher;
}

Graph withDistillationLosses(const Graph& student, const TeacherAnswers& answers) {
    Graph graph = inferenceGraphOf(student);
    const std::size_t wanted = answers.teacher().nodesOf(own::output).size();
    if (const std::vector<const Node*> outputs = graph.nodesOf(own::output); outputs.size() != wanted)
        fail("the model has {}, but its teacher has {}", formatCount(std::ssize(outputs), "output"), wanted);
    removeDropout(graph);
    freeSwitches(graph);
    for (const auto& [name, weight] : Graph::Weights(graph.weights()))
        setWeightRole(graph, name, weight.role); // A doubt is about another framework, not about the teacher.
    if (!isUntrained(student))
        freezeLargeTables(graph);
    const Analysis analysis = analyze(graph, builtinOperators());
    for (const TaughtOutput& taught : answers.outputs())
        addDistillationLoss(graph, scoresMatching(graph, analysis, taught), taught);
    return graph;
}

} // namespace ty
