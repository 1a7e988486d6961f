#include "engine/analysis/appended_table.h"

#include <algorithm>

namespace ty {

std::optional<AppendedTable> findAppendedTable(const Graph& graph, const Registry& registry,
                                               const Analysis& analysis, const Readers& readers, NodeId input,
                                               NodeId output) {
    const auto isPlain = [&](const Node& node) { return !node.gate && analysis.of(node.id).guard.empty(); };
    AppendedTable table;
    // The table must get from the input to the output through nothing but appends that nothing else reads.
    NodeId first = output;
    for (const Value* value = nullptr; !(value = graph.node(first).wire(0)) || value->node != input;) {
        const Node* node = value && graph.contains(value->node) ? &graph.node(value->node) : nullptr;
        if (!node || !isPlain(*node) || readers.of(*value).size() != 1 ||
            !(node->is("Identity") || (node->is("SequenceInsert") && !node->hasInput(2))))
            return std::nullopt;
        first = table.path.emplace_back(node->id);
    }
    std::ranges::reverse(table.path);
    std::ranges::copy_if(table.path, std::back_inserter(table.appends),
                         [&](NodeId id) { return graph.node(id).is("SequenceInsert"); });
    if (table.appends.empty())
        return std::nullopt;
    for (const InputRef& reader : readers.of({input, 0})) {
        if (reader == InputRef{first, 0})
            continue;
        if (!graph.contains(reader.node) || reader.port != 0 || !isPlain(graph.node(reader.node)))
            return std::nullopt;
        const Node& node = graph.node(reader.node);
        const NodeContext context = contextOf(graph, registry, analysis, node.id);
        // A position that is computed might be a constant only in the first iteration, which the analysis is
        // of.
        const bool isStated = !node.wire(1) || graph.node(node.wire(1)->node).wires().empty();
        const Tensor* position = node.is("SequenceAt") && isStated ? context.constant(1) : nullptr;
        if (position && position->size() == 1 && isInteger(position->element()))
            table.reads.push_back({node.id, static_cast<std::int64_t>(position->at(0))});
        else if (node.is("SequenceLength"))
            table.reads.push_back({node.id});
        else
            return std::nullopt;
    }
    return table;
}

} // namespace ty
