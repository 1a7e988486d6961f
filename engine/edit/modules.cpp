#include "engine/edit/modules.h"

#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "engine/ir/changes.h"
#include "engine/ir/kept_in_f32.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

/// A node with what it is wired to, in terms that are the same in every instance.
struct WiringEntry {
    std::string op;
    std::string module;
    int rank = 0; ///< For a BodyInput or BodyOutput, its index among those of its body.
    std::map<int, std::pair<std::string, int>> wires;
    bool operator==(const WiringEntry&) const = default;
};

std::string pathWithin(const Graph& graph, NodeId module, NodeId id) {
    const Node& node = graph.node(id);
    const std::string name = localName(graph, node);
    return node.parent == module ? name : pathWithin(graph, module, node.parent) + "/" + name;
}

std::map<std::string, WiringEntry> wiringOf(const Graph& graph, NodeId module) {
    std::map<std::string, WiringEntry> wiring;
    std::map<std::pair<NodeId, std::string>, int> counts;
    for (const NodeId id : graph.descendantsOf(module)) {
        const Node& node = graph.node(id);
        WiringEntry& entry = wiring[pathWithin(graph, module, id)] = {node.op, moduleNameOf(node)};
        if (node.is(own::bodyInput) || node.is(own::bodyOutput))
            entry.rank = counts[{node.parent, node.op}]++;
        for (const int port : node.wiredPorts())
            entry.wires[port] = {pathWithin(graph, module, node.wire(port)->node), node.wire(port)->port};
    }
    return wiring;
}

/// Binds `copy` to a copy of the weight on the same port of `original`. A parameter that the layer sizes
/// itself is left unbound, so that it is initialised afresh.
void copyWeight(Graph& graph, const Registry& registry, const Node& original, InputRef copy) {
    const std::string& name = *original.boundWeight(copy.port);
    const Operator* definition = registry.find(original);
    if (original.sizesParameters && definition &&
        kindOfPort(original, *definition, copy.port) == PortKind::Parameter) {
        graph.connect(copy, {});
        return;
    }
    const std::string suffix = definition ? definition->inputName(copy.port) : std::to_string(copy.port);
    graph.bind(copy, graph.node(copy.node).name + "." + suffix, graph.weights().at(name));
}

NodeId addUnwiredCopy(Graph& graph, const Registry& registry, const Node& original, NodeId parent,
                      const std::string& path) {
    Node copy = original;
    copy.name = path;
    copy.parent = parent;
    copy.inputs.clear();
    copy.gate.reset();
    copy.outputs.assign(original.outputs.size(), "");
    const NodeId id = graph.add(std::move(copy));
    for (int port = 0; port < original.inputCount(); ++port) {
        if (original.boundWeight(port))
            copyWeight(graph, registry, original, {id, port});
    }
    return id;
}

/// Makes `target`'s body match `source`'s. `twins` maps nodes of `source` to their existing counterparts.
void matchBody(Graph& graph, const Registry& registry, NodeId source, NodeId target,
               std::map<NodeId, NodeId> twins) {
    const std::vector<NodeId> originals = graph.descendantsOf(source);
    twins[source] = target;
    for (const NodeId id : originals) {
        const Node original = graph.node(id);
        const NodeId parent = twins.at(original.parent);
        if (twins.contains(id))
            moveNode(graph, twins.at(id), parent, localName(graph, original));
        else
            twins[id] = addUnwiredCopy(graph, registry, original, parent,
                                       pathIn(graph, parent, localName(graph, original)));
    }
    const std::vector<NodeId> present = graph.descendantsOf(target);
    std::set<NodeId> surplus(present.begin(), present.end());
    for (const NodeId id : originals)
        surplus.erase(twins.at(id));
    removeWithPorts(graph, surplus);

    for (const NodeId id : originals) {
        const Node original = graph.node(id);
        const NodeId twin = twins.at(id);
        moveNode(graph, twin, twins.at(original.parent),
                 localName(graph, original)); // A removed node may have been holding the twin's name.
        graph.update(twin, [&](Node& node) {
            node.outputs.resize(original.outputs.size());
            // A Module's or Loop's attributes (its module name, its carried count) are part of the wiring.
            if (node.hasBody()) {
                node.attributes = original.attributes;
                node.expressions = original.expressions;
            }
        });
        for (int port = gatePort; port < std::max(original.inputCount(), graph.node(twin).inputCount());
             ++port) {
            if (const Value* wire = original.wire(port))
                graph.connect({twin, port}, Value{twins.at(wire->node), wire->port});
            else if (original.boundWeight(port) && !graph.node(twin).boundWeight(port))
                copyWeight(graph, registry, original, {twin, port});
            else if (graph.node(twin).wire(port))
                graph.connect({twin, port}, {});
        }
    }
    fitPorts(graph, target);
}

} // namespace

std::string moduleNameOf(const Node& node) {
    const auto* name = node.is(own::module) ? attributeOf<std::string>(node, "module") : nullptr;
    return name ? *name : std::string();
}

std::vector<NodeId> instancesOf(const Graph& graph, const std::string& module) {
    std::vector<NodeId> instances;
    for (const Node* node : module.empty() ? std::vector<const Node*>() : graph.nodesOf(own::module)) {
        if (moduleNameOf(*node) == module)
            instances.push_back(node->id);
    }
    return instances;
}

std::string unusedModuleName(const Graph& graph) {
    return unusedName("Block", [&](const std::string& name) { return !instancesOf(graph, name).empty(); });
}

void nameModule(Graph& graph, NodeId module, const std::string& name) {
    graph.update(module, [&](Node& node) { node.attributes["module"] = name; });
    // Instances match their nodes by path, and a collapsed group's nodes need not be named under its path.
    for (const NodeId child : graph.childrenOf(module))
        moveNode(graph, child, module, localName(graph, graph.node(child)));
}

NodeId addInstance(Graph& graph, const Registry& registry, NodeId original) {
    if (moduleNameOf(graph.node(original)).empty())
        nameModule(graph, original, unusedModuleName(graph));
    const Node node = graph.node(original);
    const NodeId instance =
        addUnwiredCopy(graph, registry, node, node.parent,
                       numberedPath(graph, node.parent, withoutNumber(localName(graph, node))));
    matchBody(graph, registry, original, instance, {});
    return instance;
}

std::map<NodeId, NodeId> counterparts(const Graph& graph, NodeId first, NodeId second) {
    std::map<NodeId, NodeId> twins;
    for (const NodeId id : graph.descendantsOf(first)) {
        const Node* twin = graph.findNode(pathIn(graph, second, pathWithin(graph, first, id)));
        if (twin && twin->op == graph.node(id).op && ancestorIn(graph, second, twin->id))
            twins[id] = twin->id;
    }
    return twins;
}

bool haveSameWiring(const Graph& graph, NodeId first, NodeId second) {
    return wiringOf(graph, first) == wiringOf(graph, second);
}

bool propagateToInstances(const Graph& before, Graph& after, const Registry& registry) {
    std::set<NodeId> touched;
    for (NodeId id : changesBetween(before, after).bodies) {
        while (before.contains(id) && touched.insert(id).second)
            id = before.node(id).parent;
    }
    std::set<std::string> done;
    // Inner modules come first, so an outer one finds its nested instances alike already.
    for (const NodeId id : touched.empty() ? std::vector<NodeId>() : topologicalOrder(before)) {
        if (done.empty() && !touched.contains(id))
            continue;
        const std::string module = after.contains(id) ? moduleNameOf(after.node(id)) : "";
        if (module.empty() || done.contains(module) || instancesOf(after, module).size() < 2 ||
            wiringOf(before, id) == wiringOf(after, id))
            continue;
        done.insert(module);
        for (const NodeId other : instancesOf(after, module)) {
            if (other == id || !before.contains(other) || haveSameWiring(after, id, other))
                continue;
            // Nodes are matched by their old paths, so that a renamed or grouped node keeps its weights.
            std::map<NodeId, NodeId> twins = counterparts(before, id, other);
            std::erase_if(twins, [&](const auto& pair) {
                return !after.contains(pair.first) || !after.contains(pair.second);
            });
            matchBody(after, registry, id, other, std::move(twins));
        }
    }
    return !done.empty();
}

std::vector<NodeId> counterpartsOf(const Graph& graph, NodeId id) {
    NodeId module = graph.node(id).parent;
    while (module != topLevel && instancesOf(graph, moduleNameOf(graph.node(module))).size() < 2)
        module = graph.node(module).parent;
    std::vector<NodeId> twins;
    for (const NodeId other :
         module == topLevel ? std::vector<NodeId>() : instancesOf(graph, moduleNameOf(graph.node(module)))) {
        const Node* twin = graph.findNode(pathIn(graph, other, pathWithin(graph, module, id)));
        if (other != module && twin && twin->op == graph.node(id).op)
            twins.push_back(twin->id);
    }
    return twins;
}

void copySettings(Graph& graph, const Registry& registry, NodeId id, NodeId twin) {
    const Node original = graph.node(id);
    const Operator* definition = registry.find(original);
    // Each instance has weights of its own, which may need another precision.
    const bool isKept = isKeptInF32(graph.node(twin));
    graph.update(twin, [&](Node& node) {
        node.attributes = original.attributes;
        node.expressions = original.expressions;
        node.sizesParameters = original.sizesParameters;
    });
    setKeptInF32(graph, twin, isKept);
    for (int port = 0; definition && port < std::max(original.inputCount(), graph.node(twin).inputCount());
         ++port) {
        if (original.wire(port) || kindOfPort(original, *definition, port) == PortKind::Parameter)
            continue;
        if (const std::string* name = original.boundWeight(port); !name)
            graph.connect({twin, port}, {});
        else if (graph.weights().at(*name).role == WeightRole::Constant)
            copyWeight(graph, registry, original, {twin, port});
    }
}

void propagateSettings(Graph& graph, const Registry& registry, NodeId id) {
    for (const NodeId twin : counterpartsOf(graph, id))
        copySettings(graph, registry, id, twin);
}

} // namespace ty
