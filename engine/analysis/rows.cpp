#include "engine/analysis/rows.h"

#include "engine/analysis/control_flow.h"
#include "engine/analysis/dump.h"
#include "engine/core/text.h"

#include <algorithm>

namespace ty {
namespace {

std::string nameInRowCount(const Graph& graph, const Condition& condition) {
    const std::string predicate = describe(graph, condition.value);
    if (condition.kind != Condition::Kind::Truth)
        return std::format("{}[{}]", predicate, condition.port);
    return condition.port == 1 ? predicate : "¬" + predicate;
}

/// False for a value that is only broadcast to the rows, such as a bias.
bool hasRows(const Shape& shape, RowAxes axes, const Shape& predicate, RowDivider::Match match) {
    if (axes.count <= 0 || !fitsRows(shape, axes, predicate))
        return false;
    bool isBroadcast = true;
    bool isSame = true;
    for (int axis = 0; axis < axes.count; ++axis) {
        const Dim& own = shape[axis];
        const Dim& wanted = predicate[axes.first + axis];
        if (match == RowDivider::Match::Equal && own != Dim(1) && own != wanted && own.isExact() &&
            wanted.isExact())
            return false;
        isBroadcast = isBroadcast && own == Dim(1);
        isSame = isSame && own == wanted;
    }
    return !isBroadcast || (isSame && axes.first == 0);
}

} // namespace

Guard rowConditionsOf(const Guard& guard) {
    Guard conditions;
    std::ranges::copy_if(guard, std::inserter(conditions, conditions.end()), &Condition::dividesRows);
    return conditions;
}

bool dividesRows(const Node& node, const Analysis& analysis) {
    if (!node.is(own::switchNode) || node.outputs.empty())
        return false;
    const Guard& guard = analysis.guardOf({node.id, 0});
    const auto own = guard.find(switchCondition(node, 0));
    return own != guard.end() && own->dividesRows();
}

bool fitsRows(const Shape& shape, RowAxes axes, const Shape& predicate) {
    return axes.count <= std::ssize(shape) && axes.first + axes.count <= std::ssize(predicate) &&
           std::ranges::all_of(std::views::iota(0, axes.count), [&](int axis) {
               return shape[axis] == Dim(1) || !shape[axis].conflictsWith(predicate[axes.first + axis]);
           });
}

Shape shapeOfRows(const Shape& shape, RowAxes axes, const Dim& rows) {
    Shape taken(axes.first + axes.count, Dim(1));
    taken[0] = rows;
    taken.insert(taken.end(), shape.begin() + axes.count, shape.end());
    return taken;
}

Shape shapeWhenJoined(const Shape& part, const Shape& predicate, int rowAxes) {
    int dropped = part.empty() ? 0 : 1;
    while (dropped < std::min<int>(rowAxes, static_cast<int>(part.size())) && part[dropped] == Dim(1))
        ++dropped;
    Shape joined(predicate.begin(), predicate.begin() + rowAxes);
    joined.insert(joined.end(), part.begin() + dropped, part.end());
    return joined;
}

Guard RowDivider::conditionsOf(const Source& source) const {
    const auto* value = std::get_if<Value>(&source);
    return value ? rowConditionsOf(analysis_.guardOf(*value)) : Guard();
}

Dim RowDivider::countOf(const Guard& conditions) const {
    // A predicate that is computed in a branch implies that branch, which keeps nested names short.
    Guard named = conditions;
    for (const Condition& condition : conditions) {
        for (const Condition& outer : conditionsOf(predicateOf(graph_, condition)))
            named.erase(outer);
    }
    std::set<std::string> names;
    for (const Condition& condition : named)
        names.insert(nameInRowCount(graph_, condition));
    return Dim::named("#" + join(names, "∧"));
}

bool RowDivider::hasOwnRows(const Source& source) const {
    const Guard conditions = conditionsOf(source);
    const TensorType* type = typeOfSource(graph_, analysis_, source);
    return !conditions.empty() && type && type->rank() > 0 && type->shape[0] == countOf(conditions);
}

std::vector<Condition> RowDivider::conditionsBetween(const Guard& from, const Guard& to) const {
    std::set<std::pair<std::size_t, Condition>> byDepth;
    for (const Condition& condition : to) {
        if (!from.contains(condition))
            byDepth.emplace(conditionsOf(predicateOf(graph_, condition)).size(), condition);
    }
    const auto conditions = byDepth | std::views::values;
    return {conditions.begin(), conditions.end()};
}

DividedValue RowDivider::divide(const Source& source, const Guard& to, Match match, int addedAxes) {
    DividedValue divided{{}, *typeOfSource(graph_, analysis_, source)};
    if (divided.type.isTable() || divided.type.isNone())
        return divided;
    Shape& shape = divided.type.shape;
    Guard within = conditionsOf(source);
    for (const Condition& condition : conditionsBetween(within, to)) {
        const int rowAxes = std::min(rowAxesWithin(condition, within), addedAxes + divided.type.rank());
        const Division step{condition, within, {addedAxes, rowAxes - addedAxes}};
        within.insert(condition);
        if (!hasRows(shape, step.axes, predicateWithin(condition, step.within).type.shape, match))
            continue;
        shape = shapeOfRows(shape, step.axes, countOf(within));
        divided.steps.push_back(step);
        addedAxes = 0;
    }
    return divided;
}

std::optional<RowAxes> RowDivider::lastDivisionOf(const Source& source, const Condition& condition,
                                                  const Guard& within) {
    const TensorType type = divide(source, within, Match::Possible).type;
    const RowAxes axes{0, std::min(rowAxesWithin(condition, within), type.rank())};
    const bool isTensor = !type.isTable() && !type.isNone();
    return isTensor &&
                   hasRows(type.shape, axes, predicateWithin(condition, within).type.shape, Match::Possible)
               ? std::optional(axes)
               : std::nullopt;
}

DividedValue RowDivider::divideChoices(const Source& source, const Condition& condition,
                                       const Guard& within) {
    DividedValue divided{{}, *typeOfSource(graph_, analysis_, source)};
    Shape& shape = divided.type.shape;
    Guard reached = conditionsOf(source);
    for (const Condition& outer : conditionsBetween(reached, within)) {
        const RowAxes axes{
            0, std::min(rowAxesWithin(outer, reached), std::max(rowAxesOf(shape, condition.kind), 1))};
        const Shape& other = predicateWithin(outer, reached).type.shape;
        if (!hasRows(shape, axes, other, Match::Possible))
            fail("it is in branches of both {}, which is {}, and {}, which is {}, and those have different "
                 "rows",
                 describe(graph_, outer.value), toString(other), describe(graph_, condition.value),
                 toString(shape));
        divided.steps.push_back({outer, reached, axes});
        reached.insert(outer);
        shape = shapeOfRows(shape, axes, countOf(reached));
    }
    return divided;
}

const DividedValue& RowDivider::predicateWithin(const Condition& condition, const Guard& within) {
    std::pair key(condition.value, within);
    if (const auto known = predicates_.find(key); known != predicates_.end())
        return known->second;
    DividedValue divided = divideChoices(predicateOf(graph_, condition), condition, within);
    return predicates_[std::move(key)] = std::move(divided);
}

int RowDivider::rowAxesWithin(const Condition& condition, const Guard& within) {
    return rowAxesOf(predicateWithin(condition, within).type.shape, condition.kind);
}

} // namespace ty
