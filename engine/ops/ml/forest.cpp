#include "engine/ops/ml/forest.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty::ops {

Forest::Forest(Parts parts, std::int64_t featureCount, std::int64_t targetCount)
    : roots_(std::move(parts.roots)),
      branches_(std::move(parts.branches)),
      sets_(std::move(parts.sets)),
      votes_(parts.votes.size()),
      firstVotes_(parts.leafCount + 1) {
    if (roots_.empty())
        fail("it has no tree");
    for (const Branch& branch : branches_) {
        if (branch.feature >= featureCount)
            fail("a tree reads feature {}, but a sample has {}", branch.feature,
                 formatCount(featureCount, "feature"));
    }
    requireNoCycle();
    std::ranges::for_each(sets_, std::ranges::sort);

    for (const auto& [leaf, vote] : parts.votes) {
        if (vote.target < 0 || vote.target >= targetCount)
            fail("a leaf adds to result {}, but there are only {}", vote.target, targetCount);
        ++firstVotes_[~leaf];
    }
    std::partial_sum(firstVotes_.begin(), firstVotes_.end(), firstVotes_.begin());
    for (const auto& [leaf, vote] : parts.votes | std::views::reverse)
        votes_[--firstVotes_[~leaf]] = vote;
}

/// Removes the branches that nothing leads to, again and again. Only a cycle can keep any from being removed.
void Forest::requireNoCycle() const {
    std::vector<std::int64_t> parents(branches_.size());
    for (const Branch& branch : branches_) {
        for (const Link next : branch.next) {
            if (next >= 0)
                ++parents[next];
        }
    }
    std::vector<Link> removed;
    for (Link at = 0; at < std::ssize(parents); ++at) {
        if (parents[at] == 0)
            removed.push_back(at);
    }
    for (std::size_t done = 0; done < removed.size(); ++done) {
        for (const Link next : branches_[removed[done]].next) {
            if (next >= 0 && --parents[next] == 0)
                removed.push_back(next);
        }
    }
    if (removed.size() != branches_.size())
        fail("one of its trees has a cycle");
}

inline Forest::Link Forest::follow(const Branch& branch, const double* features) const {
    const double value = features[branch.feature];
    if (branch.set >= 0 && !std::isnan(value)) [[unlikely]]
        return branch.next[std::ranges::binary_search(sets_[branch.set], value) ? 1 : 0];
    // This is the position of the outcome's bit, found without a jump that the processor could mispredict.
    const unsigned outcome = (value <= branch.threshold ? 1U : 0U) | (value >= branch.threshold ? 2U : 0U);
    return branch.next[(branch.trueFor >> outcome) & 1U];
}

void Forest::findLeaves(std::int64_t tree, const double* features, std::int64_t width,
                        std::span<Link> leaves) const {
    // The samples descend together, so that their loads overlap. One that has arrived repeats a harmless
    // test.
    std::ranges::fill(leaves, roots_[tree]);
    for (Link common = roots_[tree]; common >= 0;) {
        common = -1; // It stays negative only if every link is.
        for (std::size_t row = 0; row < leaves.size(); ++row) {
            const Link at = leaves[row];
            const Link arrived = at >> 31; // All ones for a leaf.
            const Link next = follow(branches_[at & ~arrived], features + row * width);
            leaves[row] = (at & arrived) | (next & ~arrived);
            common &= leaves[row];
        }
    }
}

} // namespace ty::ops
