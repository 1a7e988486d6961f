#include "engine/edit/repeats.h"

#include "engine/core/error.h"
#include "engine/edit/modules.h"
#include "engine/edit/node_expressions.h"
#include "engine/ir/appending.h"
#include "engine/ir/bodies.h"
#include "engine/ir/changes.h"
#include "engine/ir/node_limit.h"

#include <algorithm>

namespace ty {
namespace {

/// Nested counts multiply, and the limit on a model's nodes would take minutes to reach.
constexpr std::int64_t maxRepeatedNodes = 20'000;

void resizeStack(Graph& graph, const Registry& registry, NodeId repeat, std::int64_t count) {
    if (count < 0 || count > maxRepeatCount)
        fail("its count is {}; it can be from 0 to {}", count, maxRepeatCount);
    const std::vector<NodeId> stack = repetitionsOf(graph, repeat);
    if (stack.empty())
        fail("a Repeat needs a module to repeat");
    for (const NodeId child : graph.childrenOf(repeat)) {
        const Node& node = graph.node(child);
        if (!isInterface(node) &&
            (!node.is(own::module) || moduleNameOf(node) != moduleNameOf(graph.node(stack[0]))))
            fail("a Repeat holds only instances of one module, and {} is not one", node.name);
    }
    const std::int64_t wanted = std::max<std::int64_t>(count, 1);
    if (wanted < std::ssize(stack)) {
        graph.remove({stack.begin() + wanted, stack.end()});
        graph.removeUnusedWeights();
    }
    if (wanted > std::ssize(stack) && wanted * std::ssize(graph.descendantsOf(stack[0])) > maxRepeatedNodes)
        fail("{} repetitions would have more than {}, which is the limit", count,
             formatCount(maxRepeatedNodes, "node"));
    for (auto size = std::ssize(stack); size < wanted; ++size)
        addInstance(graph, registry, stack[0]);
    requireNodeCount(graph.size());
}

/// Gives the Repeat the ports of its repetitions. The port that goes is the one whose wire an edit took away,
/// so that the others keep what they are wired to outside.
void matchPorts(Graph& graph, NodeId repeat, NodeId first) {
    const Body wanted = bodyOf(graph, first);
    const Body present = bodyOf(graph, repeat);
    const auto removeSurplus = [&](std::vector<NodeId> ports, std::size_t kept, const auto& isWired) {
        std::ranges::stable_partition(ports, isWired);
        if (ports.size() > kept)
            removeWithPorts(graph, {ports.begin() + static_cast<std::ptrdiff_t>(kept), ports.end()});
    };
    removeSurplus(present.inputs, wanted.inputs.size(),
                  [&](NodeId id) { return std::ranges::count(graph.node(first).wires(), Value{id, 0}) > 0; });
    removeSurplus(present.outputs, wanted.outputs.size(),
                  [&](NodeId id) { return graph.node(id).hasInput(0); });
    for (const NodeId id : wanted.inputs | std::views::drop(present.inputs.size()))
        addBodyInput(graph, repeat, localName(graph, graph.node(id)));
    for (const NodeId id : wanted.outputs | std::views::drop(present.outputs.size()))
        addBodyOutput(graph, repeat, localName(graph, graph.node(id)), {});
}

void chainRepetitions(Graph& graph, NodeId repeat, std::int64_t count) {
    const std::vector<NodeId> stack = repetitionsOf(graph, repeat);
    matchPorts(graph, repeat, stack[0]);
    const Body body = bodyOf(graph, repeat);
    const auto connect = [&](InputRef inputRef, const Source& source) {
        if (graph.node(inputRef.node).source(inputRef.port) != source)
            graph.connect(inputRef, source);
    };
    std::vector<Source> latest(std::max(body.inputs.size(), body.outputs.size()));
    std::ranges::transform(body.inputs, latest.begin(), [](NodeId id) { return Value{id, 0}; });
    for (const NodeId id : stack) {
        for (int port = 0; port < std::ssize(body.inputs); ++port)
            connect({id, port}, latest[port]);
        for (int port = 0; count > 0 && port < std::ssize(body.outputs); ++port)
            latest[port] = Value{id, port};
    }
    for (int port = 0; port < std::ssize(body.outputs); ++port)
        connect({body.outputs[port], 0}, latest[port]);
}

/// Whether the node differs in anything that copySettings() copies.
bool hasOtherSettings(const Graph& before, const Graph& after, NodeId id) {
    if (!before.contains(id) || !after.contains(id))
        return false;
    const auto constantsOf = [id](const Graph& graph) {
        std::map<int, Tensor> constants;
        for (int port = 0; port < graph.node(id).inputCount(); ++port) {
            const std::string* name = graph.node(id).boundWeight(port);
            if (name && graph.weights().at(*name).role == WeightRole::Constant)
                constants[port] = graph.weights().at(*name).tensor;
        }
        return constants;
    };
    return before.node(id).attributes != after.node(id).attributes ||
           before.node(id).expressions != after.node(id).expressions ||
           constantsOf(before) != constantsOf(after);
}

} // namespace

std::vector<NodeId> repetitionsOf(const Graph& graph, NodeId repeat) {
    std::vector<NodeId> stack = graph.childrenOf(repeat);
    std::erase_if(stack, [&](NodeId id) { return !graph.node(id).is(own::module); });
    return stack;
}

bool isRepetition(const Graph& graph, NodeId id) {
    const Node& node = graph.node(id);
    return node.is(own::module) && node.parent != topLevel && isRepeat(graph.node(node.parent));
}

std::optional<NodeId> repetitionAround(const Graph& graph, NodeId id) {
    for (id = graph.node(id).parent; id != topLevel; id = graph.node(id).parent) {
        if (isRepetition(graph, id))
            return id;
    }
    return std::nullopt;
}

NodeId repeatModule(Graph& graph, const Registry& registry, NodeId module) {
    if (moduleNameOf(graph.node(module)).empty())
        nameModule(graph, module, unusedModuleName(graph));
    const Node original = graph.node(module);
    const NodeId repeat = graph.add({.name = numberedPath(graph, original.parent, "repeat"),
                                     .op = original.op,
                                     .domain = original.domain,
                                     .attributes = {{repeatCountAttribute, std::int64_t{1}}},
                                     .inputs = original.inputs,
                                     .outputs = original.outputs,
                                     .gate = original.gate,
                                     .parent = original.parent});
    std::map<Value, Source> results;
    for (int port = 0; port < original.outputCount(); ++port)
        results[{module, port}] = Value{repeat, port};
    rewireReaders(graph, results);
    moveNode(graph, module, repeat, withoutNumber(localName(graph, original)) + "1");
    graph.update(module, [](Node& node) {
        node.inputs.clear();
        node.gate.reset();
        std::ranges::fill(node.outputs, std::string());
    });
    stackRepeats(graph, registry);
    return repeat;
}

void stackRepeats(Graph& graph, const Registry& registry) {
    if (std::ranges::none_of(graph.nodes(), isRepeat))
        return;
    // Inner Repeats come first, so that an outer one copies them finished.
    const std::vector<NodeId> ids = graph.descendantsOf(topLevel);
    for (const NodeId id : ids | std::views::reverse) {
        if (!isRepeat(graph.node(id)))
            continue;
        const Node repeat = graph.node(id);
        const std::int64_t count = std::get<std::int64_t>(repeat.attributes.at(repeatCountAttribute));
        withErrorContext(repeat.name, [&] { resizeStack(graph, registry, id, count); });
        chainRepetitions(graph, id, count);
    }
}

std::set<NodeId> repeatedTwinsOf(const Graph& graph, const Node& node) {
    std::set<NodeId> twins{node.id};
    for (NodeId around = node.id; around != topLevel; around = graph.node(around).parent) {
        const Node& module = graph.node(around);
        std::vector<NodeId> peers =
            isRepeat(node) ? instancesOf(graph, moduleNameOf(module)) : std::vector<NodeId>();
        if (isRepetition(graph, around))
            std::ranges::copy(repetitionsOf(graph, module.parent), std::back_inserter(peers));
        for (const NodeId id : std::set(twins)) {
            const std::string& path = graph.node(id).name;
            for (const NodeId peer : path.starts_with(module.name) ? peers : std::vector<NodeId>()) {
                const Node* twin = graph.findNode(graph.node(peer).name + path.substr(module.name.size()));
                if (twin && twin->op == node.op)
                    twins.insert(twin->id);
            }
        }
    }
    return twins;
}

void propagateToRepetitions(const Graph& before, Graph& after, const Registry& registry) {
    const GraphChanges changes = changesBetween(before, after);
    std::set<NodeId> edited;
    for (const Node& node : after.nodes()) {
        const bool mayDiffer = changes.nodes.contains(node.id) || !changes.weights.empty();
        if (mayDiffer && hasOtherSettings(before, after, node.id))
            edited.insert(node.id);
    }
    std::set<NodeId> done;
    for (const NodeId id : edited) {
        if (done.contains(id))
            continue;
        const std::set<NodeId> twins = repeatedTwinsOf(after, after.node(id));
        done.insert(twins.begin(), twins.end());
        // An edit that reached several repetitions, such as a change of a named setting, knew of them all.
        if (std::ranges::any_of(twins, [&](NodeId twin) { return twin != id && edited.contains(twin); }))
            continue;
        for (const NodeId twin : twins) {
            if (twin == id)
                continue;
            copySettings(after, registry, id, twin);
            evaluateExpressions(after, registry, twin);
        }
    }
}

} // namespace ty
