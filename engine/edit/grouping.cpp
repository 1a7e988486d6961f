// Making a Module of some nodes, and undoing that.

#include "engine/core/error.h"
#include "engine/edit/collapsed_groups.h"
#include "engine/edit/modules.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"

namespace ty {
namespace {

void checkGroup(const Graph& graph, const std::set<NodeId>& ids) {
    for (const NodeId id : ids) {
        if (isInterface(graph.node(id)))
            fail("{} is an input or output, which cannot go into a module", graph.node(id).name);
    }
    requireNothingBetween(graph, ids);
}

void addInputPorts(Graph& graph, NodeId module, const std::set<NodeId>& ids) {
    std::map<Value, NodeId> ports;
    for (const NodeId id : ids) {
        for (const int port : graph.node(id).wiredPorts()) {
            const Value outer = *graph.node(id).wire(port);
            if (ids.contains(outer.node))
                continue;
            if (!ports.contains(outer)) {
                graph.connect({module, static_cast<int>(ports.size())}, outer);
                ports[outer] = addBodyInput(graph, module, "in");
            }
            graph.connect({id, port}, Value{ports.at(outer), 0});
        }
    }
}

/// A result that nothing reads yet gets a port too, so that it can be connected later.
void addOutputPorts(Graph& graph, NodeId module, const std::set<NodeId>& ids, const Readers& readers) {
    for (const NodeId id : ids) {
        for (int port = 0; port < graph.node(id).outputCount(); ++port) {
            std::vector<InputRef> outer = readers.of({id, port});
            const bool isLooseEnd = outer.empty() && (port == 0 || graph.node(id).is(own::switchNode));
            std::erase_if(outer, [&](const InputRef& reader) { return ids.contains(reader.node); });
            if (outer.empty() && !isLooseEnd)
                continue;
            addBodyOutput(graph, module, "out", Value{id, port});
            for (const InputRef& reader : outer)
                graph.connect(reader, Value{module, graph.node(module).outputCount() - 1});
        }
    }
}

} // namespace

NodeId groupNodes(Graph& graph, const std::set<NodeId>& ids) {
    checkGroup(graph, ids);
    const Readers readers(graph);
    const NodeId parent = graph.node(*ids.begin()).parent;
    const NodeId module = graph.add({.name = numberedPath(graph, parent, "block"),
                                     .op = "Module",
                                     .domain = std::string(ownDomain),
                                     .attributes = {{"module", unusedModuleName(graph)}},
                                     .parent = parent});
    for (const NodeId id : ids)
        moveNode(graph, id, module, localName(graph, graph.node(id)));
    addInputPorts(graph, module, ids);
    addOutputPorts(graph, module, ids, readers);
    return module;
}

std::set<NodeId> ungroupModule(Graph& graph, NodeId module) {
    const Node node = graph.node(module);
    if (node.gate)
        fail("{} has a gate, which its nodes would lose; remove that first", node.name);
    if (isCollapsedGroup(node)) {
        const std::vector<NodeId> children = graph.childrenOf(module);
        expandGroups(graph, {module});
        std::set<NodeId> freed(children.begin(), children.end());
        std::erase_if(freed, [&](NodeId id) { return !graph.contains(id); });
        return freed;
    }
    const Body body = bodyOf(graph, module);
    const Readers readers(graph);
    for (int port = 0; port < std::ssize(body.inputs); ++port) {
        for (const InputRef& reader : readers.of({body.inputs[port], 0}))
            graph.connect(reader, node.source(port));
    }
    for (int port = 0; port < std::ssize(body.outputs); ++port) {
        for (const InputRef& reader : readers.of({module, port}))
            graph.connect(reader, graph.node(body.outputs[port]).source(0));
    }
    std::set<NodeId> freed;
    for (const NodeId child : graph.childrenOf(module)) {
        if (graph.node(child).is(own::bodyInput) || graph.node(child).is(own::bodyOutput))
            continue;
        moveNode(graph, child, node.parent, localName(graph, graph.node(child)));
        freed.insert(child);
    }
    graph.remove({module});
    return freed;
}

} // namespace ty
