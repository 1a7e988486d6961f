#pragma once

#include "engine/analysis/analysis.h"

/// How a predicate with a value for each row divides tensors. Its axes line up with a tensor's leading axes.
/// The rows that go one way are stacked along the first axis, and the other row axes become 1, so N×T×D
/// becomes n×1×D.
namespace ty {

/// The conditions of a guard that divide rows.
Guard rowConditionsOf(const Guard& guard);

/// Whether the node is a Switch that sends each row its own way.
bool dividesRows(const Node& node, const Analysis& analysis);

/// Which axes of a tensor are its rows: its first `count`, which line up with the predicate's from `first`
/// on.
struct RowAxes {
    int first = 0;
    int count = 0;

    auto operator<=>(const RowAxes&) const = default;
};

/// Whether each of those axes could be the predicate's, or is broadcast to it.
bool fitsRows(const Shape& shape, RowAxes axes, const Shape& predicate);

/// The shape of `rows` rows of a tensor.
Shape shapeOfRows(const Shape& shape, RowAxes axes, const Dim& rows);

/// The shape that a branch's result has once its rows are back among a predicate's first `rowAxes` axes.
Shape shapeWhenJoined(const Shape& part, const Shape& predicate, int rowAxes);

/// Whether a branch's result is one row, which then stands for each of them.
inline bool isOneRow(const Shape& part) { return part.empty() || part[0] == Dim(1); }

/// One step in dividing a value: of the rows that meet `within`, it keeps those that meet `condition`.
struct Division {
    Condition condition;
    Guard within;
    RowAxes axes;
};

/// What dividing does to a value. There are no steps if it has none of the rows in question.
struct DividedValue {
    std::vector<Division> steps;
    TensorType type;
};

/// Works out how values are divided. Each Guard here holds only conditions that divide rows. It remembers its
/// answers, so it must not outlive a change to the graph. Errors are thrown as Error.
class RowDivider {
public:
    /// How closely a value's axes must match a predicate's for it to have the same rows.
    enum class Match : std::uint8_t {
        Equal,   ///< Sizes with different symbols are taken to differ.
        Possible ///< Only different numbers do.
    };

    RowDivider(const Graph& graph, const Analysis& analysis) : graph_(graph), analysis_(analysis) {}

    Guard conditionsOf(const Source& source) const;

    /// The symbol for the number of rows that meet these conditions, such as "#¬confident".
    Dim countOf(const Guard& conditions) const;

    /// Whether the first axis of a value in a branch is that branch's rows.
    bool hasOwnRows(const Source& source) const;

    /// The conditions of `to` that `from` lacks, each after those under which its predicate is computed.
    std::vector<Condition> conditionsBetween(const Guard& from, const Guard& to) const;

    /// Divides a value whose type is known, so that only the rows that meet `to` are left. Broadcasting puts
    /// `addedAxes` before its own.
    DividedValue divide(const Source& source, const Guard& to, Match match, int addedAxes = 0);

    /// The axes along which one more condition divides a value that has been divided to `within`. Empty if
    /// the value has none of its rows.
    std::optional<RowAxes> lastDivisionOf(const Source& source, const Condition& condition,
                                          const Guard& within);

    /// Divides a condition's predicate or its weights. A choice for each sample is repeated for its tokens.
    DividedValue divideChoices(const Source& source, const Condition& condition, const Guard& within);
    const DividedValue& predicateWithin(const Condition& condition, const Guard& within);
    int rowAxesWithin(const Condition& condition, const Guard& within);

private:
    const Graph& graph_;
    const Analysis& analysis_;
    std::map<std::pair<Value, Guard>, DividedValue> predicates_;
};

} // namespace ty
