#pragma once

#include "engine/analysis/analysis.h"
#include "engine/runtime/step.h"

namespace ty::ui {

/// Tells what share of all rows has reached each branch, from what each Switch did with those that it got.
class RowShares {
public:
    RowShares(const Graph& graph, const Analysis& analysis, const BranchCounts& counts);

    /// Empty outside any branch, and where a Switch above has not run.
    std::optional<double> of(const Guard& guard) const;

private:
    struct Tested {
        Guard guard; ///< The Switch's own.
        PortCounts counts;
        double choicesPerRow = 1;
    };

    std::multimap<Value, Tested> byPredicate_;
};

} // namespace ty::ui
