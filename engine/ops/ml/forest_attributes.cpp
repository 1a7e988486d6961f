// The two ways in which ONNX stores trees in attributes.

#include "engine/ops/common/look_up.h"
#include "engine/ops/ml/forest.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

using IntegerSpan = std::span<const std::int64_t>;

struct BranchMode {
    std::string_view name;
    std::uint8_t trueFor;
};

/// In the order of TreeEnsemble's codes. A missing value is unequal to every threshold.
constexpr std::array<BranchMode, 6> branchModes{{
    {"BRANCH_LEQ", Forest::Below | Forest::Equal},
    {"BRANCH_LT", Forest::Below},
    {"BRANCH_GTE", Forest::Above | Forest::Equal},
    {"BRANCH_GT", Forest::Above},
    {"BRANCH_EQ", Forest::Equal},
    {"BRANCH_NEQ", Forest::Below | Forest::Above | Forest::Missing},
}};
constexpr double membershipMode = branchModes.size();

IntegerSpan integersOfLength(const NodeContext& context, const std::string& name, std::size_t length) {
    const auto& list = context.get<Integers>(name);
    requireLength(name, std::ssize(list), static_cast<std::int64_t>(length));
    return list;
}

std::vector<double> numbersOfLength(const NodeContext& context, const std::string& name, std::size_t length) {
    std::vector<double> numbers = numbersIn(context, name);
    requireLength(name, std::ssize(numbers), static_cast<std::int64_t>(length));
    return numbers;
}

/// What both layouts say about each node's test.
class NodeTests {
public:
    NodeTests(const NodeContext& context, const std::string& thresholds)
        : features_(context.get<Integers>("nodes_featureids")),
          thresholds_(numbersOfLength(context, thresholds, features_.size())),
          missingIsTrue_(context.get<Integers>("nodes_missing_value_tracks_true")) {
        if (!missingIsTrue_.empty())
            requireLength("nodes_missing_value_tracks_true", std::ssize(missingIsTrue_),
                          std::ssize(features_));
    }

    std::size_t size() const { return features_.size(); }

    Forest::Branch branchAt(std::size_t at, std::uint8_t trueFor, std::array<Forest::Link, 2> next) const {
        if (features_[at] < 0 || !std::in_range<std::int32_t>(features_[at]))
            fail("a tree reads feature {}, which no sample has", features_[at]);
        if (!missingIsTrue_.empty() && missingIsTrue_[at] != 0)
            trueFor |= Forest::Missing;
        return {.threshold = thresholds_[at],
                .next = next,
                .feature = static_cast<std::int32_t>(features_[at]),
                .trueFor = trueFor};
    }

private:
    const Integers& features_;
    std::vector<double> thresholds_;
    const Integers& missingIsTrue_;
};

/// Finds a node by its tree and its id.
class NodeDirectory {
public:
    NodeDirectory(IntegerSpan trees, IntegerSpan ids, const std::vector<Forest::Link>& links) {
        for (std::size_t at = 0; at < trees.size(); ++at)
            trees_[trees[at]].emplace_back(ids[at], links[at]);
        for (auto& [tree, nodes] : trees_) {
            std::ranges::sort(nodes);
            if (const auto twin = std::ranges::adjacent_find(nodes, {}, &Entry::first); twin != nodes.end())
                fail("tree {} has two nodes with the id {}", tree, twin->first);
        }
    }

    Forest::Link find(std::int64_t tree, std::int64_t id) const {
        const auto named = trees_.find(tree);
        if (named == trees_.end())
            fail("there is no tree {}", tree);
        const std::vector<Entry>& nodes = named->second;
        // Converters number each tree's nodes from 0, so there is seldom a need to search.
        const bool isInPlace = id >= 0 && id < std::ssize(nodes) && nodes[id].first == id;
        const auto found =
            isInPlace ? nodes.begin() + id : std::ranges::lower_bound(nodes, id, {}, &Entry::first);
        if (found == nodes.end() || found->first != id)
            fail("tree {} has no node {}", tree, id);
        return found->second;
    }

private:
    using Entry = std::pair<std::int64_t, Forest::Link>;

    std::map<std::int64_t, std::vector<Entry>> trees_;
};

/// Each set ends with a NaN, which the last one may leave out.
std::vector<std::vector<double>> membershipSets(const NodeContext& context) {
    std::vector<std::vector<double>> sets(1);
    for (const double value : numbersIn(context, "membership_values")) {
        if (std::isnan(value))
            sets.emplace_back();
        else
            sets.back().push_back(value);
    }
    if (sets.back().empty())
        sets.pop_back();
    return sets;
}

} // namespace

std::vector<double> numbersIn(const NodeContext& context, const std::string& name) {
    const std::optional<Tensor> list = findListAmong(context, {name, name + "_as_tensor"});
    if (!list)
        return {};
    if (!isNumber(list->element()))
        fail("the attribute '{}' must hold numbers", name);
    const Tensor wide = list->convertedTo(ElementType::F64);
    return {wide.values<double>().begin(), wide.values<double>().end()};
}

Forest::Parts readNodeLists(const NodeContext& context, const std::string& prefix) {
    const NodeTests tests(context, "nodes_values");
    const IntegerSpan trees = integersOfLength(context, "nodes_treeids", tests.size());
    const IntegerSpan ifFalse = integersOfLength(context, "nodes_falsenodeids", tests.size());
    const IntegerSpan ifTrue = integersOfLength(context, "nodes_truenodeids", tests.size());
    const auto& modes = context.get<Texts>("nodes_modes");
    requireLength("nodes_modes", std::ssize(modes), std::ssize(trees));

    Forest::Parts parts;
    std::vector<Forest::Link> links;
    std::set<std::int64_t> seenTrees;
    for (std::size_t at = 0; at < tests.size(); ++at) {
        const auto branches = static_cast<Forest::Link>(at - parts.leafCount);
        links.push_back(modes[at] == "LEAF" ? ~static_cast<Forest::Link>(parts.leafCount++) : branches);
        if (seenTrees.insert(trees[at]).second) // A tree's first node is its root.
            parts.roots.push_back(links.back());
    }

    const NodeDirectory nodes(trees, integersOfLength(context, "nodes_nodeids", tests.size()), links);
    for (std::size_t at = 0; at < tests.size(); ++at) {
        if (links[at] < 0)
            continue;
        const auto* mode = std::ranges::find(branchModes, modes[at], &BranchMode::name);
        if (mode == branchModes.end())
            fail("a node has the unknown mode '{}'", modes[at]);
        parts.branches.push_back(tests.branchAt(
            at, mode->trueFor, {nodes.find(trees[at], ifFalse[at]), nodes.find(trees[at], ifTrue[at])}));
    }

    const auto& targets = context.get<Integers>(prefix + "_ids");
    const IntegerSpan voteTrees = integersOfLength(context, prefix + "_treeids", targets.size());
    const IntegerSpan voteNodes = integersOfLength(context, prefix + "_nodeids", targets.size());
    const std::vector<double> weights = numbersOfLength(context, prefix + "_weights", targets.size());
    for (std::size_t at = 0; at < targets.size(); ++at) {
        // Old converters give weights to branches too, which no walk ends at.
        if (const Forest::Link link = nodes.find(voteTrees[at], voteNodes[at]); link < 0)
            parts.votes.push_back({link, {targets[at], weights[at]}});
    }
    return parts;
}

Forest::Parts readBranchLists(const NodeContext& context) {
    const NodeTests tests(context, "nodes_splits");
    const auto& targets = context.get<Integers>("leaf_targetids");
    const std::vector<double> weights = numbersOfLength(context, "leaf_weights", targets.size());

    Forest::Parts parts{.sets = membershipSets(context), .leafCount = std::ssize(targets)};
    const auto linkTo = [&](std::int64_t index, bool isLeaf) {
        if (index < 0 || std::cmp_greater_equal(index, isLeaf ? targets.size() : tests.size()))
            fail("there is no {} {}", isLeaf ? "leaf" : "node", index);
        return static_cast<Forest::Link>(isLeaf ? ~index : index);
    };
    for (const std::int64_t root : context.get<Integers>("tree_roots"))
        parts.roots.push_back(linkTo(root, false));
    for (std::int64_t leaf = 0; leaf < parts.leafCount; ++leaf)
        parts.votes.push_back({linkTo(leaf, true), {targets[leaf], weights[leaf]}});

    const std::vector<double> modes = numbersOfLength(context, "nodes_modes", tests.size());
    const IntegerSpan ifFalse = integersOfLength(context, "nodes_falsenodeids", tests.size());
    const IntegerSpan ifTrue = integersOfLength(context, "nodes_truenodeids", tests.size());
    const IntegerSpan falseIsLeaf = integersOfLength(context, "nodes_falseleafs", tests.size());
    const IntegerSpan trueIsLeaf = integersOfLength(context, "nodes_trueleafs", tests.size());
    std::int32_t setCount = 0;
    for (std::size_t at = 0; at < tests.size(); ++at) {
        if (modes[at] < 0 || modes[at] > membershipMode || modes[at] != std::floor(modes[at]))
            fail("a node has the unknown mode {}", modes[at]);
        const bool testsMembership = modes[at] == membershipMode;
        Forest::Branch& branch = parts.branches.emplace_back(tests.branchAt(
            at, testsMembership ? 0 : branchModes[static_cast<std::size_t>(modes[at])].trueFor,
            {linkTo(ifFalse[at], falseIsLeaf[at] != 0), linkTo(ifTrue[at], trueIsLeaf[at] != 0)}));
        if (testsMembership)
            branch.set = setCount++;
    }
    if (setCount != std::ssize(parts.sets))
        fail("it has {} of membership_values for {}", formatCount(std::ssize(parts.sets), "set"),
             formatCount(setCount, "test"));
    return parts;
}

} // namespace ty::ops
