#include "engine/analysis/dump.h"

#include "engine/core/text.h"

namespace ty {
namespace {

std::string dumpSource(const Graph& graph, const Source& source) {
    if (const auto* value = std::get_if<Value>(&source))
        return describe(graph, *value);
    const auto* binding = std::get_if<Binding>(&source);
    return binding ? "@" + binding->weight : "_";
}

std::string dumpNode(const Graph& graph, const Node& node, const NodeFacts& facts) {
    std::string line =
        std::format("{} = {}({})", node.name, node.op,
                    join(node.inputs, ", ", [&](const Source& source) { return dumpSource(graph, source); }));
    if (node.gate)
        line += " gated by " + describe(graph, *node.gate);
    if (!node.attributes.empty()) {
        const auto pair = [](const auto& entry) {
            return entry.first + ": " + formatAttribute(entry.second);
        };
        line += std::format(" {{{}}}", join(node.attributes, "; ", pair));
    }
    if (!facts.outputs.empty())
        line += " -> " +
                join(facts.outputs, ", ", [](const ValueFacts& output) { return toString(output.type); });
    else if (facts.state != NodeState::Valid)
        line += " -> ?";
    if (!facts.guard.empty())
        line += " if " + describe(graph, facts.guard);
    if (node.fusedAfter)
        line += " fused after " + graph.node(*node.fusedAfter).name;
    return line + "\n";
}

} // namespace

std::string describe(const Graph& graph, Value value) {
    const Node& node = graph.node(value.node);
    return node.outputCount() > 1 && value.port >= 0 ? std::format("{}:{}", node.name, value.port)
                                                     : node.name;
}

std::string describe(const Graph& graph, const Guard& guard) {
    return join(guard, " and ", [&](const Condition& condition) {
        const std::string value = describe(graph, condition.value);
        switch (condition.kind) {
        case Condition::Kind::IsLive: return graph.node(condition.value.node).name + " got a value";
        case Condition::Kind::Index: return std::format("{} is {}", value, condition.port);
        case Condition::Kind::Weighted: return std::format("{} chooses {}", value, condition.port);
        default: return condition.port == 1 ? value : "not " + value;
        }
    });
}

std::string dump(const Graph& graph, const Analysis& analysis) {
    return join(analysis.order, "",
                [&](NodeId id) { return dumpNode(graph, graph.node(id), analysis.of(id)); });
}

} // namespace ty
