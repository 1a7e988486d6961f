#include "engine/data/inputs/index_limits.h"

#include "engine/ir/bodies.h"
#include "engine/ops/common/settings.h"

namespace ty {

std::optional<std::int64_t> IndexLimits::lengthIndexedBy(InputRef inputRef, const Analysis& analysis) const {
    const Node& node = graph_.node(inputRef.node);
    if (inputRef.port != 1 || !node.op.starts_with("Gather") ||
        analysis.of(node.id).state != NodeState::Valid)
        return std::nullopt;
    const NodeContext context = contextOf(graph_, registry_, analysis, node.id);
    // Each of a GatherND's coordinates has its own axis, and an id is usually the last.
    const std::int64_t axis = node.is("GatherND")
                                  ? context.integer("batch_dims") + context.shape(1).back().size() - 1
                                  : ops::axisOf(context);
    const Dim length = axis >= 0 ? context.shape(0).at(axis) : Dim();
    return length.size() > 0 ? std::optional(length.size()) : std::nullopt;
}

std::optional<std::int64_t> IndexLimits::of(NodeId input) {
    if (!survey_)
        survey_.emplace(analyze(graph_, registry_), Readers(graph_));
    const auto& [analysis, readers] = *survey_;
    std::optional<std::int64_t> least;
    std::set<Value> seen;
    for (std::vector pending{Value{input, 0}}; !pending.empty();) {
        const Value value = pending.back();
        pending.pop_back();
        const ValueFacts* facts = analysis.factsOf(value);
        if ((facts && (facts->constant || !isInteger(facts->type.element))) || !seen.insert(value).second)
            continue;
        for (const InputRef& reader : readers.of(value)) {
            const Node& node = graph_.node(reader.node);
            if (const std::optional<std::int64_t> length = lengthIndexedBy(reader, analysis)) {
                least = std::min(least.value_or(*length), *length);
            } else if (node.hasBody()) {
                if (const Body body = bodyOf(graph_, node.id);
                    reader.port >= 0 && reader.port < std::ssize(body.inputs))
                    pending.push_back({body.inputs[reader.port], 0});
            } else if (node.is(own::bodyOutput)) {
                for (int port = 0; port < graph_.node(node.parent).outputCount(); ++port)
                    pending.push_back({node.parent, port});
            } else {
                for (int port = 0; port < node.outputCount(); ++port)
                    pending.push_back({node.id, port});
            }
        }
    }
    return least;
}

} // namespace ty
