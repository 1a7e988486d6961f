#include "engine/analysis/row_joins.h"

#include "engine/analysis/control_flow.h"
#include "engine/ir/routing.h"

#include <algorithm>

namespace ty {
namespace {

/// Splits the ports by the predicate that most of them depend on, so that each part is whole in itself. Among
/// equals, one that has fewer outcomes is further out.
void fillRowJoin(RowJoin& join, const std::vector<int>& ports, const Node& merge, const Graph& graph,
                 const RowDivider& divider) {
    const auto choicesOf = [&](int port) {
        std::vector<Condition> open =
            divider.conditionsBetween(join.within, divider.conditionsOf(merge.source(port)));
        std::erase_if(open, [&](const Condition& condition) {
            return !implies(join.within, divider.conditionsOf(predicateOf(graph, condition)));
        });
        return open;
    };
    std::map<Value, std::pair<int, std::set<int>>> uses;
    for (const int port : ports) {
        for (const Condition& condition : choicesOf(port)) {
            ++uses[condition.value].first;
            uses[condition.value].second.insert(condition.port);
        }
    }
    std::map<Condition, std::vector<int>> groups;
    for (const int port : ports) {
        const std::vector<Condition> choices = choicesOf(port);
        const auto best = std::ranges::max_element(choices, {}, [&](const Condition& condition) {
            const auto& [count, outcomes] = uses.at(condition.value);
            return std::pair(count, -std::ssize(outcomes));
        });
        (best == choices.end() ? join.whole : groups[*best]).push_back(port);
    }
    for (const auto& [condition, members] : groups) {
        RowJoin& part = join.parts.emplace_back(RowJoin{join.within, condition});
        part.within.insert(condition);
        fillRowJoin(part, members, merge, graph, divider);
    }
}

int firstPortOf(const RowJoin& join) {
    return join.whole.empty() ? firstPortOf(join.parts[0]) : join.whole[0];
}

class RowJoinTyping {
public:
    RowJoinTyping(const Graph& graph, const Analysis& analysis, const Node& merge)
        : graph_(graph), analysis_(analysis), merge_(merge) {}

    /// Empty if only a run tells it.
    std::optional<TensorType> typeOf(const RowJoin& join) {
        std::vector<std::optional<TensorType>> types;
        for (const int port : join.whole) {
            const TensorType* type = typeOfSource(graph_, analysis_, merge_.source(port));
            types.push_back(type ? std::optional(*type) : std::nullopt);
        }
        if (!join.parts.empty())
            types.push_back(typeOfParts(join));
        std::optional<TensorType> merged = types[0];
        for (const std::optional<TensorType>& type : types) {
            if (merged && type && haveSameForm(*merged, *type))
                forgetDifferences(*merged, *type);
            else
                merged.reset();
        }
        return merged;
    }

    /// The axes that a part's predicate divides.
    Shape rowsOf(const RowJoin& join, const Condition& condition) {
        const Shape& predicate = divider_.predicateWithin(condition, join.within).type.shape;
        return {predicate.begin(), predicate.begin() + divider_.rowAxesWithin(condition, join.within)};
    }

private:
    std::string nameOf(const RowJoin& part) const { return sourceName(graph_, merge_, firstPortOf(part)); }

    std::optional<TensorType> typeOfParts(const RowJoin& join) {
        const RowJoin& first = join.parts[0];
        const Shape rows = rowsOf(join, first.condition);
        std::optional<TensorType> joined;
        bool isKnown = true;
        for (const RowJoin& part : join.parts) {
            const bool isWeighted = part.condition.kind == Condition::Kind::Weighted;
            if (rowsOf(join, part.condition) != rows ||
                isWeighted != (first.condition.kind == Condition::Kind::Weighted))
                failAt(firstPortOf(part),
                       "{} and {} come from Switches that divide the rows differently; give "
                       "each Switch a Merge of its own",
                       nameOf(first), nameOf(part));
            std::optional<TensorType> type = typeOf(part);
            checkPart(part, type);
            isKnown = isKnown && type;
            if (!type)
                continue;
            type->shape = shapeWhenJoined(type->shape, rows, static_cast<int>(rows.size()));
            if (joined && (!haveSameForm(*joined, *type) ||
                           !std::ranges::equal(joined->shape, type->shape, std::not_fn(&Dim::conflictsWith))))
                failAt(firstPortOf(part),
                       "the rows of {} would make {}, but those of {} make {}; each branch must "
                       "give rows of one type",
                       nameOf(part), toString(*type), nameOf(first), toString(*joined));
            if (joined)
                forgetDifferences(*joined, *type);
            else
                joined = type;
        }
        return isKnown ? joined : std::nullopt;
    }

    void checkPart(const RowJoin& part, const std::optional<TensorType>& type) const {
        const int port = firstPortOf(part);
        if (part.condition.kind == Condition::Kind::Weighted) {
            const Node& divides = graph_.node(part.condition.value.node);
            const TensorType* weights = typeOfSource(graph_, analysis_, divides.source(switchWeightsPort));
            if (!type || !weights || type->element != weights->element)
                failAt(port,
                       "{} must have the element type of the weights of {}, and a shape that is known before "
                       "a run",
                       nameOf(part), divides.name);
        }
        if (!type)
            return;
        const Dim count = divider_.countOf(part.within);
        const auto countsRows = [&](const Dim& dim) { return symbolsIn(dim).contains(count); };
        if (type->isTable() || type->isNone() || isLowBit(type->element) ||
            !(isOneRow(type->shape) || type->shape[0] == count || !type->shape[0].isExact()) ||
            std::ranges::any_of(type->shape | std::views::drop(1), countsRows))
            failAt(port,
                   "{} is {}, so its rows cannot be put back; its first axis must be the branch's {} rows",
                   nameOf(part), toString(*type), toString(count));
    }

    const Graph& graph_;
    const Analysis& analysis_;
    const Node& merge_;
    RowDivider divider_{graph_, analysis_};
};

} // namespace

bool joinsRows(const Node& node, const Analysis& analysis) {
    if (!node.is(own::merge))
        return false;
    const Guard own = rowConditionsOf(analysis.of(node.id).guard);
    return std::ranges::any_of(std::views::iota(0, node.inputCount()), [&](int port) {
        return node.hasInput(port) && rowConditionsOf(guardOfSource(analysis, node.source(port))) != own;
    });
}

RowJoin rowJoinOf(const Graph& graph, const Analysis& analysis, const Node& merge) {
    std::vector<int> ports;
    std::ranges::copy_if(std::views::iota(0, merge.inputCount()), std::back_inserter(ports),
                         [&](int port) { return merge.hasInput(port); });
    RowJoin join{rowConditionsOf(analysis.of(merge.id).guard)};
    fillRowJoin(join, ports, merge, graph, RowDivider(graph, analysis));
    return join;
}

std::optional<TensorType> typeOfJoin(const Graph& graph, const Analysis& analysis, const Node& merge,
                                     const RowJoin& join) {
    return RowJoinTyping(graph, analysis, merge).typeOf(join);
}

void inferRowMerge(const Graph& graph, const Node& merge, Analysis& analysis) {
    const RowJoin join = rowJoinOf(graph, analysis, merge);
    const RowDivider divider(graph, analysis);
    for (int port = 0; port < merge.inputCount(); ++port) {
        if (merge.hasInput(port) && !implies(divider.conditionsOf(merge.source(port)), join.within))
            failAt(gatePort,
                   "a Merge's gate cannot divide the rows of its inputs; gate what follows the Merge");
    }
    RowJoinTyping typing(graph, analysis, merge);
    const std::optional<TensorType> type = typing.typeOf(join);
    NodeFacts& facts = analysis.nodes.at(merge.id);
    facts.state = type ? NodeState::Valid : NodeState::Deferred;
    if (type)
        facts.outputs = {{*type}, {{ElementType::I64, typing.rowsOf(join, join.parts[0].condition)}}};
}

} // namespace ty
