#include "engine/edit/hoisting.h"

#include "engine/analysis/control_flow.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

class Hoister {
public:
    Hoister(Graph& graph, NodeId output) : graph_(graph), before_(graph), hoisted_{output} {
        for (const NodeId id : topologicalOrder(graph))
            assignGuards(graph, graph.node(id), guards_, guards_.nodes[id]);
        lifted_ = guards_.of(output).guard;
        std::erase_if(lifted_, std::not_fn(&Condition::isOfSwitch));
    }

    void run() {
        for (std::vector pending = before_.node(*hoisted_.begin()).wires(); !pending.empty();) {
            const Value next = pending.back();
            pending.pop_back();
            const Node& node = before_.node(next.node);
            if (isLiftedPort(next)) {
                switches_.emplace(switchCondition(node, next.port), node);
                std::ranges::copy(node.wires(), std::back_inserter(pending));
            } else if (isGuarded(next) && hoisted_.insert(node.id).second) {
                std::ranges::copy(node.wires(), std::back_inserter(pending));
            }
        }
        const Readers readers(before_);
        for (const NodeId id : hoisted_) {
            const Node& node = before_.node(id);
            for (const int port : node.wiredPorts()) {
                const Value wire = *node.wire(port);
                graph_.connect({id, port},
                               port == gatePort && isLiftedPort(wire) ? Source() : behindSwitches(wire));
            }
            for (int port = 0; port < node.outputCount(); ++port)
                guardOtherReaders({id, port}, readers.of({id, port}));
        }
    }

private:
    bool isGuarded(Value value) const {
        return std::ranges::any_of(guards_.guardOf(value),
                                   [&](const Condition& one) { return lifted_.contains(one); });
    }

    bool isLiftedPort(Value value) const {
        const Node& node = before_.node(value.node);
        return node.is(own::switchNode) && lifted_.contains(switchCondition(node, value.port));
    }

    Source behindSwitches(Source source) const {
        for (const Value* value = std::get_if<Value>(&source); value && isLiftedPort(*value);
             value = std::get_if<Value>(&source))
            source = before_.node(value->node).source(0);
        return source;
    }

    void guardOtherReaders(Value value, std::vector<InputRef> readers) {
        std::erase_if(readers, [&](InputRef reader) { return hoisted_.contains(reader.node); });
        if (readers.empty())
            return;
        const Node& producer = before_.node(value.node);
        Value guarded = value;
        for (auto [condition, copy] : switches_) {
            if (!guards_.guardOf(value).contains(condition))
                continue;
            copy.name = producer.name + "/Switch";
            copy.inputs[0] = guarded;
            copy.outputs = Texts(copy.outputs.size());
            copy.gate.reset();
            guarded = {graph_.add(std::move(copy)), condition.port};
        }
        for (const InputRef& reader : readers)
            graph_.connect(reader, guarded);
    }

    Graph& graph_;
    const Graph before_;
    Analysis guards_;
    Guard lifted_; ///< The conditions that are removed from the output's guard.
    std::map<Condition, Node> switches_;
    std::set<NodeId> hoisted_;
};

} // namespace

void hoistOutOfBranches(Graph& graph, NodeId output) { Hoister(graph, output).run(); }

} // namespace ty
