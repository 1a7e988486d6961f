#pragma once

#include "engine/analysis/rows.h"

/// How a Merge puts rows back in their places.
namespace ty {

/// The inputs of a Merge that lead back to the rows that meet `within`. A Merge of nested branches undoes the
/// inner ones first.
struct RowJoin {
    Guard within;
    Condition condition;        ///< For a part, what it adds to its parent's `within`.
    std::vector<int> whole;     ///< The ports that have all these rows whenever they are live.
    std::vector<RowJoin> parts; ///< The branches that each have some of them.
};

/// Whether the node is a Merge whose inputs hold different rows.
bool joinsRows(const Node& node, const Analysis& analysis);

RowJoin rowJoinOf(const Graph& graph, const Analysis& analysis, const Node& merge);

/// The type of the joined rows, or nothing if only a run tells it. Throws Error.
std::optional<TensorType> typeOfJoin(const Graph& graph, const Analysis& analysis, const Node& merge,
                                     const RowJoin& join);

/// Gives such a Merge its types. Throws Error.
void inferRowMerge(const Graph& graph, const Node& merge, Analysis& analysis);

} // namespace ty
