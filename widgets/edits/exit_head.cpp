#include "widgets/edits/exit_head.h"

#include "engine/analysis/analysis.h"
#include "engine/ir/bypass.h"
#include "engine/ir/topology.h"
#include "engine/layout/layered_layout.h"
#include "engine/ops/training/losses.h"
#include "engine/passes/autodiff/training.h"
#include "engine/passes/specialise.h"
#include "widgets/edits/body_builder.h"
#include "widgets/edits/placement.h"

#include <algorithm>

namespace ty::ui {
namespace {

/// Where the rest of the network hands over its answer: at the Output, or at the Merge of an earlier exit.
InputRef endOfRest(const Graph& graph, InputRef wire) {
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    if (graph.node(wire.node).parent != topLevel || outputs.empty() || !outputs[0]->wire(0) ||
        !dependsOn(graph, outputs[0]->wire(0)->node, wire.node))
        fail("An exit head goes on a wire that leads through further layers to the model's first Output.");
    for (InputRef end{outputs[0]->id, 0};;) {
        const Node& producer = graph.node(graph.node(end.node).wire(end.port)->node);
        std::vector<int> ports = producer.is(own::merge) ? producer.wiredPorts() : std::vector<int>();
        std::erase_if(ports,
                      [&](int port) { return !dependsOn(graph, producer.wire(port)->node, wire.node); });
        if (ports.size() != 1 || ports[0] == gatePort)
            return end;
        end = {producer.id, ports[0]};
    }
}

/// Makes the head answer as the rest does: with as many classes, as probabilities, their logarithms or
/// scores.
void matchAnswer(Graph& graph, NodeId head, Value answer) {
    Graph flat = graph;
    applyBypasses(flat);
    const std::map<Value, Value> moved = inlineModules(flat);
    answer = moved.contains(answer) ? moved.at(answer) : answer;
    const Analysis analysis = analyze(flat, builtinOperators());
    const ValueFacts* facts = analysis.factsOf(answer);
    if (!facts || facts->type.rank() != 2 || facts->type.shape[1].size() < 2 || !isFloat(facts->type.element))
        fail("An exit head needs a model that gives a score for each sample and class.");

    const auto inner = [&](const std::string& name) { return graph.findNode(pathIn(graph, head, name))->id; };
    graph.update(inner("classifier"),
                 [&](Node& node) { node.attributes["units"] = facts->type.shape[1].size(); });
    if (comesFrom(flat, builtinOperators(), answer, "Softmax"))
        return;
    Value scores{inner("classifier"), 0};
    if (comesFrom(flat, builtinOperators(), answer, "LogSoftmax")) {
        const NodeId logarithm = addNode(graph, builtinOperators().get("LogSoftmax"), "logarithm", head);
        graph.connect({logarithm, 0}, std::exchange(scores, {logarithm, 0}));
    }
    graph.connect({inner("scores"), 0}, scores);
}

} // namespace

void buildExitHeadBody(Graph& graph, NodeId module) {
    BodyBuilder body(graph, module);
    const Value scores = body.add("classifier", "Gemm", {body.add("flatten", "Flatten", {body.input()})},
                                  {{"units", std::int64_t{10}}});
    const Value probabilities = body.add("probabilities", "Softmax", {scores});
    const Value confidence =
        body.with(body.add("confidence", "ReduceMax", {probabilities}, {{"keepdims", std::int64_t{0}}}), 1,
                  "[-1]", ElementType::I64);
    body.finish(probabilities, "scores");
    body.finish(body.with(body.add("threshold", "Greater", {confidence}), 1, "0.9", ElementType::F32),
                "sure");
    graph.removeUnusedWeights();
}

void wireExitHead(Model& model, NodeId head, InputRef wire) {
    Graph& graph = model.graph;
    const Graph before = graph;
    const Value features = *before.node(wire.node).wire(wire.port);
    const InputRef end = endOfRest(before, wire);
    const Value answer = *before.node(end.node).wire(end.port);
    matchAnswer(graph, head, answer);
    graph.connect({head, 0}, features);

    constexpr int switchGap = rowPitch + 20;
    const Position above = model.positions.at(features.node);
    openGap(model, topLevel, above.y + nodeHeight + 1, rowPitch + switchGap + rowPitch / 2);
    const int endTop = model.positions.at(end.node).y;
    openGap(model, topLevel, endTop, switchGap);
    const Position beside = model.positions[head] =
        freePlace(model, topLevel, {above.x + columnPitch, above.y + rowPitch});
    const auto add = [&](std::string_view type, const std::string& name, const std::vector<Source>& inputs,
                         Position wanted) {
        const Position place = freePlace(model, topLevel, wanted);
        const NodeId id = addNode(graph, builtinOperators().get(type), name);
        graph.update(id, [&](Node& node) {
            node.inputs = inputs;
            if (node.is(own::switchNode))
                node.attributes["in_training"] = std::string("false");
        });
        model.positions[id] = place;
        return id;
    };

    // The loss comes first, so that the last to run, whose accuracy training reports, is still the whole
    // network's.
    const std::string name = graph.node(head).name;
    const Value scores{head, 0};
    const Value isSure{head, 1};
    const int switchRow = beside.y + rowPitch + rowPitch / 2;
    add("CrossEntropyLoss", name + " loss", {scores}, {beside.x + columnPitch, switchRow});
    const NodeId stay =
        add("Switch", name + " gate", {features, isSure}, {above.x + nodeWidth / 4, switchRow});
    const NodeId leave = add("Switch", name + " leave", {scores, isSure}, {beside.x, switchRow});
    const Readers readers(before);
    for (const InputRef reader : readers.of(features)) {
        if (dependsOn(before, answer.node, reader.node))
            graph.connect(reader, Value{stay, 0});
    }
    const Position last = model.positions.at(answer.node);
    const NodeId merge =
        add("Merge", name + " merge", {answer, Value{leave, 1}}, {last.x + nodeWidth / 4, endTop});
    graph.connect(end, Value{merge, 0});
    if (!ops::mainLossAmong(before, ops::lossesOf(before)))
        add("CrossEntropyLoss", "loss", {answer}, {last.x - columnPitch, endTop});
    for (const auto& [id, position] : layOut(graph, head))
        model.positions[id] = position;
}

} // namespace ty::ui
