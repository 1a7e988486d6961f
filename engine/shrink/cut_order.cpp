#include "engine/shrink/cut_order.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ty {

CutOrder::CutOrder(const Cutter& cutter, const Survey& survey, Worth worth) {
    for (const CutTrial& trial : survey.trials) {
        const double gain = worth.ofNs * trial.savedNs + worth.ofByte * static_cast<double>(trial.savedBytes);
        if (gain > 0 && trial.cut.kind == CutKind::Channels)
            addNarrowing(cutter.stepsTo(trial.cut), trial, gain);
        else if (gain > 0)
            steps_.push_back({trial.cut, gain, trial.harm / gain});
    }
    std::ranges::stable_sort(steps_, {}, &Step::price);
    std::vector<Cut> earlier;
    for (const Step& step : std::exchange(steps_, {})) {
        if (std::ranges::any_of(earlier, [&](const Cut& cut) { return cutter.interfere(cut, step.cut); }))
            continue;
        mergeCuts(earlier, std::array{step.cut});
        steps_.push_back(step);
    }
}

/// Only the last step was measured. Time follows the channels, and a divergence follows the squared error.
void CutOrder::addNarrowing(const std::vector<NarrowingStep>& steps, const CutTrial& trial, double gain) {
    const double harmPerError = trial.harm / std::max(steps.back().error, 1e-12);
    const double gainPerChannel = gain / static_cast<double>(trial.cut.of - trial.cut.amount);
    NarrowingStep before{trial.cut.of, 0};
    double price = 0;
    for (const NarrowingStep& step : steps) {
        const double stepGain = gainPerChannel * static_cast<double>(before.channels - step.channels);
        price = std::max(price, harmPerError * (step.error - before.error) / stepGain);
        steps_.push_back({{CutKind::Channels, trial.cut.node, step.channels, trial.cut.of}, stepGain, price});
        before = step;
    }
}

std::vector<Cut> CutOrder::first(std::size_t steps) const {
    std::vector<Cut> cuts;
    for (const Step& step : steps_ | std::views::take(steps))
        mergeCuts(cuts, std::array{step.cut});
    return cuts;
}

std::vector<Cut> CutOrder::fewestFor(const std::function<bool(const std::vector<Cut>&)>& suffices) const {
    const auto counts = std::views::iota(std::size_t{1}, steps_.size() + 1);
    const auto found =
        std::ranges::partition_point(counts, [&](std::size_t count) { return !suffices(first(count)); });
    if (found != counts.end())
        return first(*found);
    double left =
        std::transform_reduce(steps_.begin(), steps_.end(), 0.0, std::plus(), std::mem_fn(&Step::gain)) / 2;
    std::size_t count = 0;
    while (left > 0 && count < steps_.size())
        left -= steps_[count++].gain;
    return first(count);
}

void mergeCuts(std::vector<Cut>& cuts, std::span<const Cut> later) {
    for (const Cut& cut : later) {
        const auto same = std::ranges::find_if(
            cuts, [&](const Cut& old) { return old.kind == cut.kind && old.node == cut.node; });
        if (same == cuts.end())
            cuts.push_back(cut);
        else
            same->amount = cut.amount;
    }
}

} // namespace ty
