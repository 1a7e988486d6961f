#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// Finds the nodes whose results have the types of an earlier node's at all sizes, as in the repeated layers
/// of a transformer. Binding then runs the shape rule once for all of them.
class TwinFinder {
public:
    /// Returns the `index` of an earlier twin, or else remembers this node. Its shape rule must depend on
    /// nothing but its context.
    std::optional<std::size_t> findOrAdd(NodeContext context, std::size_t index);

private:
    /// By operator, and by the inputs' shapes one after another.
    std::map<std::pair<const Operator*, Shape>, std::vector<std::pair<NodeContext, std::size_t>>> candidates_;
};

} // namespace ty
