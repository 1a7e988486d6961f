#include "widgets/canvas/row_shares.h"

#include "engine/analysis/control_flow.h"
#include "engine/ir/routing.h"

namespace ty::ui {

RowShares::RowShares(const Graph& graph, const Analysis& analysis, const BranchCounts& counts) {
    for (const auto& [id, ports] : counts) {
        if (!graph.contains(id) || !graph.node(id).is(own::switchNode) || !analysis.nodes.contains(id))
            continue;
        const Node& node = graph.node(id);
        const TensorType* weights = typeOfSource(graph, analysis, node.source(switchWeightsPort));
        const std::int64_t choices = weights && weights->rank() > 0 ? weights->shape.back().size() : 1;
        byPredicate_.emplace(
            switchCondition(node, 0).value,
            Tested{analysis.of(id).guard, ports, static_cast<double>(std::max<std::int64_t>(choices, 1))});
    }
}

std::optional<double> RowShares::of(const Guard& guard) const {
    std::optional<double> share;
    for (const Condition& condition : guard) {
        // Of several Switches on one predicate, the innermost around this branch saw the most similar rows.
        const Tested* nearest = nullptr;
        for (auto [entry, end] = byPredicate_.equal_range(condition.value);
             condition.isOfSwitch() && entry != end; ++entry) {
            const Tested& tested = entry->second;
            if (implies(guard, tested.guard) && (!nearest || tested.guard.size() > nearest->guard.size()))
                nearest = &tested;
        }
        if (condition.isOfSwitch() && !nearest)
            return std::nullopt;
        if (nearest)
            share = share.value_or(1) * nearest->counts.shareOf(condition.port) * nearest->choicesPerRow;
    }
    return share;
}

} // namespace ty::ui
