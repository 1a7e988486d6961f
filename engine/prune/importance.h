#pragma once

#include "engine/prune/grams.h"

namespace ty {

struct UnitRanking {
    Integers units; ///< The most important first.
    /// By the number of units that are kept: the relative squared error of the layers that read them.
    std::vector<double> errors;
};

/// The layers that sum over a coupling's channels.
std::vector<ChannelLayer> readersOf(const ChannelGraph& channels, const Coupling& coupling);

/// A unit counts by what the layers that read it would lose, after they are refitted to the units before it.
/// Where `grams` has nothing on a reader's input, the weights that produce a unit stand in for its values.
UnitRanking rankUnits(const ChannelGraph& channels, const Coupling& coupling, const Grams& grams);

} // namespace ty
