#pragma once

#include "engine/prune/cutter.h"
#include "engine/prune/importance.h"

namespace ty {

/// Chooses the channels that go, for the cuts of channels and of heads. Errors are thrown as Error.
class Pruner {
public:
    Pruner(const Graph& graph, const Registry& registry) : channels_(graph, registry) {}

    const ChannelGraph& channels() const { return channels_; }
    const Coupling& couplingOf(NodeId layer) const;

    /// The counts of channels that the layer can keep and that fill the vector lanes, in descending order.
    static Integers fittingCounts(const Coupling& coupling);
    std::vector<NarrowingStep> stepsTo(NodeId layer, std::int64_t least) const;

    void keepChannels(NodeId layer, std::int64_t count, RemovedChannels& removed) const;
    void removeUnit(NodeId layer, std::int64_t unit, RemovedChannels& removed) const;

    const Grams& grams() const { return grams_; }
    void setGrams(Grams grams);

private:
    const UnitRanking& rankingOf(NodeId layer) const;

    /// By the number of units that are kept, the channels that the layer then has.
    Integers countsByUnits(NodeId layer) const;

    ChannelGraph channels_;
    Grams grams_;
    mutable std::map<NodeId, Coupling> couplings_;
    mutable std::map<NodeId, UnitRanking> rankings_;
};

} // namespace ty
