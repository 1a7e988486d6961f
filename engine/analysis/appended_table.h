#pragma once

#include "engine/analysis/analysis.h"
#include "engine/ir/topology.h"

namespace ty {

/// A carried table that a Loop's body only appends to, and looks at in fixed places. Such a table can stay
/// outside the body, so that an iteration's cost does not grow with its length.
struct AppendedTable {
    struct Read {
        NodeId node{};
        std::optional<std::int64_t> position; ///< Empty for the table's length.
    };

    std::vector<NodeId> path;    ///< The nodes that the table passes through between the two ports.
    std::vector<NodeId> appends; ///< The SequenceInserts among them, in the order in which they run.
    std::vector<Read> reads;     ///< These read the table as it enters the iteration.
};

/// Empty unless the value that a body carries from its port `input` to its port `output` is such a table.
std::optional<AppendedTable> findAppendedTable(const Graph& graph, const Registry& registry,
                                               const Analysis& analysis, const Readers& readers, NodeId input,
                                               NodeId output);

} // namespace ty
