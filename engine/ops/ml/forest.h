#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// The decision trees of an ensemble. Whatever the features are, a walk ends at a leaf and stays in bounds.
class Forest {
public:
    /// A branch's index, or the complement of a leaf's.
    using Link = std::int32_t;

    /// The results of comparing a feature with a threshold, as the bits of a set.
    enum Outcome : std::uint8_t { Missing = 1, Below = 2, Above = 4, Equal = 8 };

    struct Branch {
        double threshold = 0;
        std::array<Link, 2> next{}; ///< For false, and for true.
        std::int32_t feature = 0;
        std::int32_t set = -1;    ///< For a test of membership, its index among the sets.
        std::uint8_t trueFor = 0; ///< A set of outcomes.
    };

    /// What a leaf adds to one of the results.
    struct Vote {
        std::int64_t target = 0;
        double weight = 0;
    };

    struct Parts {
        std::vector<Link> roots;
        std::vector<Branch> branches;
        std::vector<std::vector<double>> sets;
        std::int64_t leafCount = 0;
        std::vector<std::pair<Link, Vote>> votes; ///< Each with the link to its leaf.
    };

    /// The links must be in range. Throws Error for a cycle, and for a feature or a target that is out of
    /// range.
    Forest(Parts parts, std::int64_t featureCount, std::int64_t targetCount);

    std::int64_t treeCount() const { return std::ssize(roots_); }

    /// Walks one tree for several samples, whose features are `width` apart, and gives each one's leaf.
    void findLeaves(std::int64_t tree, const double* features, std::int64_t width,
                    std::span<Link> leaves) const;

    std::span<const Vote> votesOf(Link leaf) const {
        return {votes_.data() + firstVotes_[~leaf], votes_.data() + firstVotes_[~leaf + 1]};
    }

private:
    void requireNoCycle() const;
    Link follow(const Branch& branch, const double* features) const;

    std::vector<Link> roots_;
    std::vector<Branch> branches_;
    std::vector<std::vector<double>> sets_; ///< Each is sorted.
    std::vector<Vote> votes_;
    std::vector<std::size_t> firstVotes_; ///< For each leaf, and one more for the end.
};

/// The numbers in the attribute `name`, or in its twin that holds a tensor.
std::vector<double> numbersIn(const NodeContext& context, const std::string& name);

/// Reads the older operators' attributes, which name each node by its tree and its id. The names of the
/// leaves' attributes start with `prefix`. Throws Error if they are damaged.
Forest::Parts readNodeLists(const NodeContext& context, const std::string& prefix);

/// Reads TreeEnsemble's attributes, which list branches and leaves apart. Throws Error if they are damaged.
Forest::Parts readBranchLists(const NodeContext& context);

} // namespace ty::ops
