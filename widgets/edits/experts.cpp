#include "widgets/edits/experts.h"

#include "engine/core/text.h"
#include "engine/edit/modules.h"
#include "engine/ir/routing.h"
#include "engine/ir/topology.h"
#include "engine/ir/weights.h"
#include "engine/layout/layered_layout.h"
#include "widgets/edits/body_builder.h"

#include <algorithm>
#include <cmath>

namespace ty::ui {
namespace {

constexpr std::int64_t initialExperts = 4;

struct ExpertParts {
    NodeId router{};
    NodeId top{};
    NodeId route{};
    NodeId merge{};
    std::optional<NodeId> balance;
    std::vector<NodeId> experts; ///< By port.
};

const Node* producerOfData(const Graph& graph, const Node* node) {
    return node && node->wire(0) ? &graph.node(node->wire(0)->node) : nullptr;
}

/// Follows the wires from a Merge back through the experts to their Switch, its Top k and the router.
std::optional<ExpertParts> partsBehind(const Graph& graph, const Node& merge) {
    const Node* route = producerOfData(graph, producerOfData(graph, &merge));
    if (!route || !route->is(own::switchNode) || !route->wire(predicatePort) ||
        route->outputCount() != merge.inputCount())
        return std::nullopt;
    const Node& top = graph.node(route->wire(predicatePort)->node);
    const Node* router = producerOfData(graph, producerOfData(graph, &top));
    if (!top.is("TopK") || !graph.boundTensor(top, 1) || !router || !router->attributes.contains("units"))
        return std::nullopt;
    ExpertParts parts{router->id, top.id, route->id, merge.id};
    for (int port = 0; port < merge.inputCount(); ++port) {
        const Node* expert = merge.wire(port) ? &graph.node(merge.wire(port)->node) : nullptr;
        if (!expert || !expert->is(own::module) || expert->source(0) != Source(Value{route->id, port}))
            return std::nullopt;
        parts.experts.push_back(expert->id);
    }
    for (const NodeId id : graph.childrenOf(merge.parent)) {
        if (graph.node(id).op == "LoadBalanceLoss")
            parts.balance = id;
    }
    return parts;
}

std::optional<ExpertParts> expertPartsOf(const Graph& graph, NodeId module) {
    for (const NodeId id :
         graph.node(module).is(own::module) ? graph.childrenOf(module) : std::vector<NodeId>()) {
        if (auto parts = graph.node(id).is(own::merge) ? partsBehind(graph, graph.node(id)) : std::nullopt)
            return parts;
    }
    return std::nullopt;
}

/// An expert's first dense layer sets its hidden size, and its last the size of its result.
std::optional<NodeId> layerFor(const Graph& graph, NodeId expert, ExpertSetting setting) {
    std::vector<NodeId> layers = graph.childrenOf(expert);
    std::erase_if(layers, [&](NodeId id) { return !graph.node(id).attributes.contains("units"); });
    if (layers.size() != 2)
        return std::nullopt;
    const bool isReversed = dependsOn(graph, layers[0], layers[1]);
    return layers[(setting == ExpertSetting::Units) != isReversed ? 1 : 0];
}

std::int64_t countTyped(const std::string& text, std::int64_t least, std::int64_t most) {
    const std::int64_t count = parseNumber<std::int64_t>(text).value_or(0);
    if (count < least || count > most)
        fail("Type a whole number from {} to {}.", least, formatCount(most));
    return count;
}

void setUnits(Graph& graph, NodeId layer, std::int64_t units) {
    graph.update(layer, [&](Node& node) {
        node.attributes["units"] = units;
        node.attributes.erase("width");
    });
}

std::int64_t choicesOf(const Graph& graph, const ExpertParts& parts) {
    const Tensor& count = *graph.boundTensor(graph.node(parts.top), 1);
    return count.size() == 1 ? std::llround(count.at(0)) : 1;
}

void setChoices(Graph& graph, const ExpertParts& parts, std::int64_t choices) {
    setWeightValues(graph, *graph.node(parts.top).boundWeight(1), Tensor::fromIntegers({choices}));
}

void setExpertCount(Model& model, NodeId module, const ExpertParts& parts, int count) {
    Graph& graph = model.graph;
    // Instances share their wiring, and other blocks keep their own number of experts.
    if (instancesOf(graph, moduleNameOf(graph.node(module))).size() > 1)
        nameModule(graph, module, unusedName(moduleNameOf(graph.node(module)), [&](const std::string& name) {
                       return !instancesOf(graph, name).empty();
                   }));
    const auto surplus = parts.experts | std::views::drop(count);
    graph.remove({surplus.begin(), surplus.end()});
    graph.update(parts.route, [&](Node& node) {
        node.attributes["ports"] = std::int64_t{count};
        node.outputs.resize(count);
    });
    graph.update(parts.merge, [&](Node& node) { node.inputs.resize(count); });
    for (int port = static_cast<int>(parts.experts.size()); port < count; ++port) {
        const NodeId expert = addInstance(graph, builtinOperators(), parts.experts[0]);
        graph.connect({expert, 0}, Value{parts.route, port});
        graph.connect({parts.merge, port}, Value{expert, 0});
    }
    setUnits(graph, parts.router, count);
    setChoices(graph, parts, std::min<std::int64_t>(choicesOf(graph, parts), count));
    for (const auto& [id, position] : layOut(graph, module))
        model.positions[id] = position;
}

} // namespace

void buildExpertsBody(Graph& graph, NodeId module) {
    BodyBuilder body(graph, module);
    const Value scores = body.add("router", "MatMul", {body.input()}, {{"units", initialExperts}});
    const Value probabilities = body.add("probabilities", "Softmax", {scores});
    const Value weights = body.with(body.add("top", "TopK", {probabilities}), 1, "[2]", ElementType::I64);
    const Value index{weights.node, 1};
    body.add("balance", "LoadBalanceLoss", {probabilities, index});
    const NodeId route =
        body.add("route", "Switch", {body.input(), index, weights}, {{"ports", initialExperts}}).node;
    graph.update(route, [](Node& node) { node.outputs.resize(initialExperts); });

    std::vector<Value> results;
    for (int port = 0; port < initialExperts; ++port) {
        const NodeId expert = graph.add({.name = pathIn(graph, module, std::format("expert{}", port)),
                                         .op = "Module",
                                         .domain = std::string(ownDomain),
                                         .attributes = {{"module", std::string("Expert")}},
                                         .parent = module});
        BodyBuilder inner(graph, expert);
        inner.finish(inner.linear("project",
                                  inner.add("relu", "Relu", {inner.linear("expand", inner.input(), 2)}), 1));
        graph.connect({expert, 0}, Value{route, port});
        results.push_back({expert, 0});
    }
    body.finish(body.add("merge", "Merge", results));
    graph.removeUnusedWeights();
}

std::optional<std::string> expertSettingOf(const Graph& graph, NodeId module, ExpertSetting setting) {
    const std::optional<ExpertParts> parts = expertPartsOf(graph, module);
    if (!parts)
        return std::nullopt;
    if (setting == ExpertSetting::Experts || setting == ExpertSetting::TopK)
        return std::to_string(setting == ExpertSetting::TopK ? choicesOf(graph, *parts)
                                                             : std::ssize(parts->experts));
    const std::optional<NodeId> id =
        setting == ExpertSetting::Balance ? parts->balance : layerFor(graph, parts->experts[0], setting);
    if (!id)
        return std::nullopt;
    const Node& node = graph.node(*id);
    const NodeContext settings(node, *builtinOperators().find(node), {});
    return formatAttribute(setting == ExpertSetting::Balance ? Attribute(settings.real("weight"))
                                                             : Attribute(settings.integer("units")));
}

void setExpertSetting(Model& model, NodeId module, ExpertSetting setting, const std::string& text) {
    Graph& graph = model.graph;
    const std::optional<ExpertParts> parts = expertPartsOf(graph, module);
    if (!parts)
        fail("This module is no longer wired as a mixture of experts.");
    if (setting == ExpertSetting::Experts) {
        setExpertCount(model, module, *parts, static_cast<int>(countTyped(text, 2, maxSwitchPorts)));
    } else if (setting == ExpertSetting::TopK) {
        setChoices(graph, *parts, countTyped(text, 1, std::ssize(parts->experts)));
    } else if (setting == ExpertSetting::Balance && parts->balance) {
        const Attribute weight = parseAttribute(text, AttributeKind::Real);
        graph.update(*parts->balance, [&](Node& node) { node.attributes["weight"] = weight; });
    } else if (setting != ExpertSetting::Balance) {
        const std::int64_t units = countTyped(text, 1, std::int64_t{1} << 20);
        for (const NodeId expert : parts->experts) {
            if (const std::optional<NodeId> layer = layerFor(graph, expert, setting))
                setUnits(graph, *layer, units);
        }
    }
}

} // namespace ty::ui
