#include "engine/prune/pruner.h"

#include "engine/backends/cpu/device.h"

#include <algorithm>
#include <numeric>

namespace ty {

const Coupling& Pruner::couplingOf(NodeId layer) const {
    if (!couplings_.contains(layer))
        couplings_.emplace(layer, channels_.couplingOf(layer));
    return couplings_.at(layer);
}

const UnitRanking& Pruner::rankingOf(NodeId layer) const {
    if (!rankings_.contains(layer))
        rankings_.emplace(layer, rankUnits(channels_, couplingOf(layer), grams_));
    return rankings_.at(layer);
}

void Pruner::setGrams(Grams grams) {
    grams_ = std::move(grams);
    rankings_.clear();
}

Integers Pruner::countsByUnits(NodeId layer) const {
    const Coupling& coupling = couplingOf(layer);
    const Integers sizes = coupling.unitSizes();
    Integers counts{coupling.channels() - std::reduce(sizes.begin(), sizes.end())};
    for (const std::int64_t unit : rankingOf(layer).units)
        counts.push_back(counts.back() + sizes[unit]);
    return counts;
}

Integers Pruner::fittingCounts(const Coupling& coupling) {
    const Integers sizes = coupling.unitSizes();
    if (std::ranges::count(sizes, sizes[0]) != coupling.units)
        return {};
    Integers counts;
    for (std::int64_t lost = 1; lost < coupling.units; ++lost) {
        if (const std::int64_t count = coupling.channels() - lost * sizes[0]; count % cpu::vectorLanes() == 0)
            counts.push_back(count);
    }
    return counts;
}

std::vector<NarrowingStep> Pruner::stepsTo(NodeId layer, std::int64_t least) const {
    const Integers counts = countsByUnits(layer);
    std::vector<NarrowingStep> steps;
    for (const std::int64_t count : fittingCounts(couplingOf(layer))) {
        if (count >= least)
            steps.push_back(
                {count, rankingOf(layer).errors.at(std::ranges::find(counts, count) - counts.begin())});
    }
    return steps;
}

void Pruner::keepChannels(NodeId layer, std::int64_t count, RemovedChannels& removed) const {
    const std::string& name = channels_.flat().node(layer).name;
    const Integers counts = countsByUnits(layer);
    if (count > counts.back())
        fail("{} has only {} channels", name, counts.back());
    if (count < counts[1])
        fail("{} must keep at least {}", name, formatCount(counts[1], "channel"));
    const auto kept = std::ranges::lower_bound(counts, count);
    if (*kept != count)
        fail("{} loses its channels in groups, such as heads, so it can keep {} or {}", name,
             *std::prev(kept), *kept);
    couplingOf(layer).remove(std::span(rankingOf(layer).units).subspan(kept - counts.begin()), removed);
}

void Pruner::removeUnit(NodeId layer, std::int64_t unit, RemovedChannels& removed) const {
    const Coupling& coupling = couplingOf(layer);
    if (unit < 0 || unit >= coupling.units)
        fail("the heads of {} are counted from 0 to {}", channels_.flat().node(layer).name,
             coupling.units - 1);
    coupling.remove(std::array{unit}, removed);
}

} // namespace ty
