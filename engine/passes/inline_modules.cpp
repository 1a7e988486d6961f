// Before: y = Module(x) { in = BodyInput(); out = BodyOutput(Relu(in)) }
// After:  in = Identity(x); y = Identity(Relu(in))

#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/passes/specialise.h"

namespace ty {
namespace {

void becomeIdentity(Graph& graph, NodeId id, const Source& source) {
    graph.update(id, [&](Node& node) {
        node.op = "Identity";
        node.domain.clear();
        node.outputs.resize(1);
        node.setInput(0, source);
    });
}

void inlineModule(Graph& graph, const Node& module, const Readers& readers, std::map<Value, Value>& moved) {
    const Body body = bodyOf(graph, module.id);
    for (const NodeId child : graph.childrenOf(module.id)) {
        graph.update(child, [&](Node& node) {
            node.parent = module.parent;
            // Only these nodes need the module's gate. The rest of the body depends on them, and so is dead
            // when they are.
            const bool canStartAlone = node.wires().empty() || node.joinsBranches() || node.hasBody();
            if (canStartAlone && !node.gate)
                node.gate = module.gate;
        });
    }
    for (int port = 0; port < std::ssize(body.inputs); ++port)
        becomeIdentity(graph, body.inputs[port], module.source(port));
    for (int port = 0; port < std::ssize(body.outputs); ++port) {
        becomeIdentity(graph, body.outputs[port], graph.node(body.outputs[port]).source(0));
        moved[{module.id, port}] = {body.outputs[port], 0};
        for (const InputRef& reader : readers.of({module.id, port}))
            graph.connect(reader, Value{body.outputs[port], 0});
    }
}

} // namespace

std::map<Value, Value> inlineModules(Graph& graph) {
    std::map<Value, Value> moved;
    if (graph.nodesOf(own::module).empty())
        return moved;
    // The order is reversed so that a module passes its gate down before the modules inside it are inlined.
    Readers readers(graph);
    std::set<NodeId> modules;
    for (const NodeId id : topologicalOrder(graph) | std::views::reverse) {
        if (const Node module = graph.node(id); module.is(own::module)) {
            const std::vector<NodeId> children = graph.childrenOf(id);
            inlineModule(graph, module, readers, moved);
            for (const NodeId child : children)
                readers.add(graph.node(child));
            modules.insert(id);
        }
    }
    graph.remove(modules);
    return moved;
}

} // namespace ty
