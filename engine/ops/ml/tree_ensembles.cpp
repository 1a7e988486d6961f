// Random forests and boosted trees. Shape rules run often, so the trees are read and checked only when a
// kernel is made.

#include "engine/ops/common/floats.h"
#include "engine/ops/families.h"
#include "engine/ops/ml/forest.h"
#include "engine/ops/ml/scores.h"

namespace ty::ops {
namespace {

/// In the order of TreeEnsemble's codes.
enum class Aggregate : std::uint8_t { Average, Sum, Minimum, Maximum };

constexpr std::int64_t maxTreeTargets = 1 << 16;

std::int64_t checkedTargetCount(std::int64_t count) {
    if (count < 1 || count > maxTreeTargets)
        fail("it must have from 1 to {}, not {}", formatCount(maxTreeTargets, "result"), count);
    return count;
}

std::vector<double> baseValuesOf(const NodeContext& context) { return numbersIn(context, "base_values"); }

/// Adds up the trees' votes for each sample.
class Tally {
public:
    /// One sample's results. One that has neither a vote nor a base value is 0.
    struct Totals {
        std::span<double> scores;
        std::span<const std::uint8_t> isScored;
    };

    /// There is a base value for each target, or none.
    Tally(const NodeContext& context, Forest::Parts parts, std::int64_t targets, Aggregate aggregate,
          std::vector<double> baseValues)
        : rows_(context),
          forest_(std::make_shared<Forest>(std::move(parts), rows_.width(), targets)),
          targets_(targets),
          aggregate_(aggregate),
          baseValues_(std::move(baseValues)),
          isWide_(context.element() == ElementType::F64) {
        if (!baseValues_.empty())
            requireLength("base_values", std::ssize(baseValues_), targets);
        const std::int64_t rowsPerGroup = rows_.count() / std::max<std::int64_t>(rows_.groupCount(), 1) + 1;
        const std::size_t size = std::min(blockRows, rowsPerGroup) * targets;
        scratch_.assign(rows_.groupCount(), {std::vector<double>(size), std::vector<std::uint8_t>(size)});
    }

    /// Calls `take(row, totals)` for each sample, perhaps in parallel.
    template <class Take>
    void run(const std::byte* input, const Take& take) {
        constexpr std::int64_t operationsPerTree = 16;
        rows_.load(input);
        rows_.forEachGroup(operationsPerTree * forest_->treeCount(),
                           [&](std::int64_t group, std::int64_t first, std::int64_t end) {
                               for (; first < end; first += blockRows) {
                                   const std::int64_t count = std::min(blockRows, end - first);
                                   countVotes(first, count, scratch_[group]);
                                   for (std::int64_t row = 0; row < count; ++row)
                                       take(first + row, finish(row, scratch_[group]));
                               }
                           });
    }

private:
    /// This many samples go through each tree in turn, so that the tree stays in the cache.
    static constexpr std::int64_t blockRows = 64;

    struct Scratch {
        std::vector<double> scores;
        std::vector<std::uint8_t> isScored;
    };

    /// Votes often tie, so the label depends on rounding each sum as ONNX Runtime does.
    double rounded(double value) const { return isWide_ ? value : static_cast<float>(value); }

    double combined(double total, double weight) const {
        if (aggregate_ == Aggregate::Sum || aggregate_ == Aggregate::Average)
            return rounded(total + weight);
        return aggregate_ == Aggregate::Minimum ? std::min(total, weight) : std::max(total, weight);
    }

    void countVotes(std::int64_t first, std::int64_t count, Scratch& scratch) const {
        std::ranges::fill(scratch.scores, 0);
        std::ranges::fill(scratch.isScored, 0);
        std::array<Forest::Link, blockRows> leaves{};
        for (std::int64_t tree = 0; tree < forest_->treeCount(); ++tree) {
            forest_->findLeaves(tree, rows_[first].data(), rows_.width(), std::span(leaves).first(count));
            for (std::int64_t row = 0; row < count; ++row) {
                for (const auto& [target, weight] : forest_->votesOf(leaves[row])) {
                    const std::int64_t at = row * targets_ + target;
                    scratch.scores[at] = scratch.isScored[at] ? combined(scratch.scores[at], weight) : weight;
                    scratch.isScored[at] = 1;
                }
            }
        }
    }

    Totals finish(std::int64_t row, Scratch& scratch) const {
        const std::span scores = std::span(scratch.scores).subspan(row * targets_, targets_);
        const std::span isScored = std::span(scratch.isScored).subspan(row * targets_, targets_);
        for (std::int64_t target = 0; target < targets_; ++target) {
            if (aggregate_ == Aggregate::Average)
                scores[target] /= static_cast<double>(forest_->treeCount());
            if (!baseValues_.empty()) {
                scores[target] = rounded(scores[target] + baseValues_[target]);
                isScored[target] = 1;
            }
        }
        return {scores, isScored};
    }

    FeatureRows rows_;
    std::shared_ptr<const Forest> forest_;
    std::int64_t targets_;
    Aggregate aggregate_;
    std::vector<double> baseValues_;
    bool isWide_;
    std::vector<Scratch> scratch_;
};

Kernel scoringKernel(const NodeContext& context, Tally tally, PostTransform transform) {
    return onFloats(context.outputTypes()[0].element, [tally = std::move(tally),
                                                       transform](const FloatBuffers& buffers) mutable {
        tally.run(buffers.raw.inputs[0], [&](std::int64_t row, const Tally::Totals& totals) {
            transformScores(transform, totals.scores);
            for (std::int64_t at = row * std::ssize(totals.scores); const double score : totals.scores)
                buffers.out().set(at++, score);
        });
    });
}

const Texts& aggregateNames() {
    static const Texts names{"AVERAGE", "SUM", "MIN", "MAX"};
    return names;
}

Shape regressionShape(const NodeContext& context) {
    return {sampleCount(context), checkedTargetCount(context.integer("n_targets"))};
}

Kernel treeRegressorKernel(const NodeContext& context) {
    const auto aggregate = static_cast<Aggregate>(
        std::ranges::find(aggregateNames(), context.get<std::string>("aggregate_function")) -
        aggregateNames().begin());
    return scoringKernel(context,
                         {context, readNodeLists(context, "target"), context.integer("n_targets"), aggregate,
                          baseValuesOf(context)},
                         postTransformOf(context));
}

Kernel treeEnsembleKernel(const NodeContext& context) {
    return scoringKernel(context,
                         {context,
                          readBranchLists(context),
                          context.integer("n_targets"),
                          static_cast<Aggregate>(context.integer("aggregate_function")),
                          {}},
                         static_cast<PostTransform>(context.integer("post_transform")));
}

/// Converters give two classes a single score, under the first class's index, although it speaks for the
/// second. It is a probability if no weight is negative, and otherwise a margin.
Kernel singleScoreKernel(const NodeContext& context, Forest::Parts parts) {
    const bool isProbability =
        std::ranges::all_of(parts.votes, [](const auto& entry) { return entry.second.weight >= 0; });
    const PostTransform transform = postTransformOf(context);
    const std::vector<double> baseValues = baseValuesOf(context);
    const std::int64_t scored = parts.votes.front().second.target;
    if (std::ssize(baseValues) > (scored == 0 ? 1 : 0))
        fail("runtimes disagree on these base_values for two classes that share one score");

    // Under the second class's index, the score is not spread, and the first class gets 0.
    return [tally = Tally(context, std::move(parts), scored == 0 ? 1 : 2, Aggregate::Sum, baseValues),
            binary = scored == 0 ? std::optional(BinaryScores(transform, isProbability)) : std::nullopt,
            labels = classLabelsOf(context), transform,
            threshold = isProbability ? 0.5 : 0](const KernelBuffers& buffers) mutable {
        tally.run(buffers.inputs[0], [&](std::int64_t row, const Tally::Totals& totals) {
            copyElement(labels, totals.scores.back() > threshold ? 1 : 0, buffers.outputs[0], row);
            if (binary)
                return binary->write(totals.scores[0], buffers.out<float>(1) + 2 * row);
            transformScores(transform, totals.scores);
            std::ranges::copy(totals.scores, buffers.out<float>(1) + 2 * row);
        });
    };
}

/// A class without a score cannot win.
std::int64_t bestClass(const Tally::Totals& totals) {
    return std::ranges::max(
        std::views::iota(std::int64_t{0}, std::ssize(totals.scores)), {},
        [&](std::int64_t at) { return std::pair(totals.isScored[at], totals.scores[at]); });
}

Kernel treeClassifierKernel(const NodeContext& context) {
    const Tensor labels = classLabelsOf(context);
    Forest::Parts parts = readNodeLists(context, "class");
    const auto isForFirstTarget = [&](const auto& entry) {
        return entry.second.target == parts.votes.front().second.target;
    };
    if (labels.size() == 2 && !parts.votes.empty() && std::ranges::all_of(parts.votes, isForFirstTarget))
        return singleScoreKernel(context, std::move(parts));

    return [tally = Tally(context, std::move(parts), labels.size(), Aggregate::Sum, baseValuesOf(context)),
            labels, transform = postTransformOf(context)](const KernelBuffers& buffers) mutable {
        tally.run(buffers.inputs[0], [&](std::int64_t row, const Tally::Totals& totals) {
            copyElement(labels, bestClass(totals), buffers.outputs[0], row);
            transformScores(transform, totals.scores);
            std::ranges::copy(totals.scores, buffers.out<float>(1) + row * labels.size());
        });
    };
}

AttributeSpec treeList(std::string name, std::string help) {
    return learntAttribute(std::move(name), AttributeKind::IntegerList, std::move(help));
}

AttributeSpec treeTensor(std::string name, std::string help) {
    return learntAttribute(std::move(name), AttributeKind::Values, std::move(help));
}

std::vector<AttributeSpec> withBranchAttributes(std::vector<AttributeSpec> specs) {
    specs.insert(specs.end(),
                 {treeList("nodes_featureids", "The feature that each node tests."),
                  treeList("nodes_truenodeids", "Where each node leads if its test holds."),
                  treeList("nodes_falsenodeids", "Where it leads otherwise."),
                  treeList("nodes_missing_value_tracks_true", "Whether NaN passes each node's test.")});
    return specs;
}

/// Adds the attributes that readNodeLists() reads.
std::vector<AttributeSpec> withNodeLists(const std::string& prefix, std::vector<AttributeSpec> specs) {
    specs = withBranchAttributes(std::move(specs));
    specs.insert(
        specs.end(),
        {treeList("nodes_treeids", "Each node's tree."), treeList("nodes_nodeids", "Its id in that tree."),
         learntAttribute("nodes_modes", AttributeKind::TextList, "Its comparison, or LEAF."),
         treeList(prefix + "_treeids", "Each weight's tree."), treeList(prefix + "_nodeids", "Its leaf."),
         treeList(prefix + "_ids", "The result that it adds to.")});
    for (const auto& [name, help] : {std::pair<std::string, std::string>{prefix + "_weights", "The weights."},
                                     {"nodes_values", "Each node's threshold."},
                                     {"nodes_hitrates", "Unused."},
                                     {"base_values", "What is added to each result."}})
        specs.insert(specs.end(), {learntAttribute(name, AttributeKind::RealList, help),
                                   treeTensor(name + "_as_tensor", "The same, in any float type.")});
    return specs;
}

AttributeSpec codedAttribute(std::string name, std::string label, std::int64_t fallback,
                             const Texts& meanings) {
    AttributeSpec spec = integerAttribute(std::move(name), std::move(label), fallback,
                                          "From 0 on: " + join(meanings, ", ") + ".");
    for (const std::string& meaning : meanings)
        spec.choices.emplace_back(std::int64_t{std::ssize(spec.choices)}, meaning);
    return spec;
}

} // namespace

void addTreeEnsembles(Registry& registry) {
    const AttributeSpec targets{.name = "n_targets", .help = "The number of results."};
    AttributeSpec aggregate = choiceAttribute("aggregate_function", "Combine by", aggregateNames(),
                                              "How the trees' weights are combined.");
    aggregate.fallback = "SUM";

    registry.add(classifier(
        {
            .type = "TreeEnsembleClassifier",
            .title = "Tree classifier",
            .namePrefix = "trees",
            .aliases = {"random forest", "gradient boosting"},
            .help = "Fitted decision trees, whose leaves add to the classes' scores.",
            .attributes = withNodeLists("class", {}),
            .infer =
                [](const NodeContext& context) {
                    return classifierTypes(context, checkedTargetCount(classLabelsOf(context).size()));
                },
            .kernel = treeClassifierKernel,
        },
        "classlabels_int64s"));
    registry.add(regressor({
        .type = "TreeEnsembleRegressor",
        .title = "Tree regressor",
        .namePrefix = "trees",
        .aliases = {"random forest", "gradient boosting"},
        .help = "Fitted decision trees that predict numbers.",
        .attributes = withNodeLists("target", {targets, aggregate, postTransformAttribute()}),
        .infer =
            [](const NodeContext& context) { return Types{{ElementType::F32, regressionShape(context)}}; },
        .kernel = treeRegressorKernel,
    }));
    registry.add(regressor({
        .type = "TreeEnsemble",
        .opsets = {.first = 5},
        .title = "Tree ensemble",
        .namePrefix = "trees",
        .help =
            "Fitted decision trees that predict numbers in the input's type. A node can also test whether a "
            "feature is in a set.",
        .attributes = withBranchAttributes(
            {targets, codedAttribute("aggregate_function", "Combine by", 1, aggregateNames()),
             codedAttribute("post_transform", "Then", 0, postTransformNames()),
             treeList("tree_roots", "Each tree's first node."),
             treeTensor("nodes_modes", "From 0 on: ≤, <, ≥, >, =, ≠ and membership."),
             treeTensor("nodes_splits", "Each node's threshold."), treeTensor("nodes_hitrates", "Unused."),
             treeList("nodes_trueleafs", "Whether a node leads to a leaf if its test holds."),
             treeList("nodes_falseleafs", "Whether it does otherwise."),
             treeTensor("membership_values", "The sets, each ended by a NaN."),
             treeList("leaf_targetids", "The result that each leaf adds to."),
             treeTensor("leaf_weights", "What it adds.")}),
        .infer =
            [](const NodeContext& context) {
                requireFloat(context);
                return Types{{context.element(), regressionShape(context)}};
            },
        .kernel = treeEnsembleKernel,
    }));
}

} // namespace ty::ops
