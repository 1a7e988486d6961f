#include "widgets/run/sample_list.h"

#include <algorithm>

namespace ty::ui {

using FilterKind = SampleFilter::Kind;

void SampleList::setFilter(const SampleFilter& filter) {
    filter_ = filter;
    sort();
}

std::map<SampleFilter, std::int64_t> SampleList::filters() const {
    std::map<SampleFilter, std::int64_t> counts{
        {{FilterKind::All}, count()}, {{FilterKind::Slowest}, std::ssize(outcomes_)}, {filter_, 0}};
    for (std::int64_t sample = 0; sample < count(); ++sample)
        counts[{FilterKind::Pinned}] += isPinned(sample) ? 1 : 0;
    for (const SampleOutcome& outcome : outcomes_) {
        if (outcome.isRight) {
            counts[{FilterKind::Mistakes}] += *outcome.isRight ? 0 : 1;
            ++counts[{FilterKind::Label, outcome.label}];
        }
        std::set<SampleFilter> taken;
        for (const Branch& branch : outcome.branches)
            taken.insert({FilterKind::Branch, {}, branch.node, branch.port});
        for (const SampleFilter& branch : taken)
            ++counts[branch];
    }
    return counts;
}

void SampleList::setPinned(std::int64_t sample, bool isPinned) {
    if (sample >= count())
        return;
    if (isPinned)
        pinned_.insert(numbers_[sample]);
    else
        pinned_.erase(numbers_[sample]);
    sort();
}

const SampleCard* SampleList::cardOf(std::int64_t sample) const {
    const auto found = cards_.find(sample);
    return found == cards_.end() ? nullptr : &found->second;
}

const SampleOutcome* SampleList::outcomeOf(std::int64_t sample) const {
    return sample < std::ssize(outcomes_) ? &outcomes_[sample] : nullptr;
}

void SampleList::setInView(std::vector<std::int64_t> samples, bool isShown) {
    if (samples == inView_ && isShown == isShown_)
        return;
    inView_ = std::move(samples);
    isShown_ = isShown;
    emit wanted();
}

std::vector<std::int64_t> SampleList::missingCards() const {
    std::vector<std::int64_t> missing;
    std::ranges::copy_if(inView_, std::back_inserter(missing), [this](std::int64_t sample) {
        return isShown_ && sample < count() && !freshCards_.contains(sample);
    });
    return missing;
}

std::optional<std::int64_t> SampleList::nextOutcome() const {
    return isShown_ && std::ssize(outcomes_) < count() ? std::optional(std::ssize(outcomes_)) : std::nullopt;
}

void SampleList::setSamples(const std::vector<std::int64_t>& numbers) {
    if (numbers == numbers_)
        return;
    numbers_ = numbers;
    cards_.clear();
    forgetResults();
}

void SampleList::add(const std::vector<SampleCard>& cards, const std::vector<SampleOutcome>& outcomes) {
    for (const SampleCard& card : cards) {
        cards_[card.index] = card;
        freshCards_.insert(card.index);
    }
    outcomes_.insert(outcomes_.end(), outcomes.begin(), outcomes.end());
    if (!cards.empty() || !outcomes.empty())
        sort();
}

void SampleList::forgetResults() {
    outcomes_.clear();
    freshCards_.clear();
    sort();
}

void SampleList::forgetData() {
    pinned_.clear();
    filter_ = {};
    setSamples({});
}

bool SampleList::passes(std::int64_t sample, const SampleFilter& filter) const {
    if (filter.kind == FilterKind::All || filter.kind == FilterKind::Pinned)
        return filter.kind == FilterKind::All || isPinned(sample);
    const SampleOutcome* outcome = outcomeOf(sample);
    if (!outcome || filter.kind == FilterKind::Slowest)
        return outcome != nullptr;
    if (filter.kind == FilterKind::Branch)
        return std::ranges::any_of(outcome->branches, [&](const Branch& branch) {
            return branch.node == filter.node && branch.port == filter.port;
        });
    return filter.kind == FilterKind::Mistakes ? outcome->isRight == false : outcome->label == filter.label;
}

void SampleList::sort() {
    order_.clear();
    std::ranges::copy_if(std::views::iota(std::int64_t{0}, count()), std::back_inserter(order_),
                         [this](std::int64_t sample) { return passes(sample, filter_); });
    if (filter_.kind == FilterKind::Slowest)
        std::ranges::stable_sort(order_, std::greater(),
                                 [this](std::int64_t sample) { return outcomes_[sample].latencyNs; });
    emit changed();
}

} // namespace ty::ui
