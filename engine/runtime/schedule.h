#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// When a node's work is done.
struct Scheduled {
    std::size_t section = 0;
    std::size_t segment = 0;
    bool isEvaluated = false;    ///< Its results follow from sizes alone, so binding computes them.
    bool hasOpenResults = false; ///< Only running it tells their shapes.
};

/// What the shapes of a section's nodes depend on.
struct SectionKind {
    /// One more than the stage of any node that must have run before those shapes are known.
    std::size_t stage = 0;
    std::set<Dim> rowCounts; ///< The symbols for the numbers of rows in its branch.

    auto operator<=>(const SectionKind&) const = default;
};

struct Schedule {
    std::unordered_map<NodeId, Scheduled> nodes;
    std::vector<NodeId> order; ///< By segment, and then producers first.
    std::vector<SectionKind> sections;
    std::vector<std::size_t> segments; ///< The section of each, in the order in which they run.
    std::set<Dim> rowCounts;

    /// The numbers of rows that a type depends on.
    std::set<Dim> rowCountsIn(const TensorType& type) const;
};

/// Puts each top-level node in the first stage in which its shapes can be known, and there in the section of
/// its rows. The sections of a stage take turns, a segment at a time.
Schedule schedule(const Graph& graph, const Registry& registry, const Analysis& analysis);

/// Whether the shapes of the node's results depend on the contents of this input.
bool decidesSizes(const Node& node, const Operator& definition, const NodeFacts& facts, int port);

} // namespace ty
