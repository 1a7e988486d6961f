#include "engine/ops/families.h"
#include "engine/ops/ml/scores.h"

namespace ty::ops {
namespace {

/// Checks that there is a row of coefficients for each score, and an intercept for each or none.
void checkLinearModel(const NodeContext& context, std::int64_t scoreCount) {
    sampleCount(context);
    const std::int64_t count = std::ssize(context.get<Reals>("coefficients"));
    if (count == 0 || count % scoreCount != 0)
        fail("{} cannot be divided among {}", formatCount(count, "coefficient"),
             formatCount(scoreCount, "score"));
    requireFeatureCount(context, count / scoreCount);
    if (const auto& intercepts = context.get<Reals>("intercepts"); !intercepts.empty())
        requireLength("intercepts", std::ssize(intercepts), scoreCount);
}

class LinearScores {
public:
    LinearScores(const NodeContext& context, std::int64_t scoreCount)
        : rows_(context),
          coefficients_(context.get<Reals>("coefficients")),
          intercepts_(context.get<Reals>("intercepts")),
          scratch_(rows_.groupCount(), std::vector<double>(scoreCount)) {
        intercepts_.resize(scoreCount);
    }

    /// Calls `take(row, scores)` for each sample, perhaps in parallel.
    template <class Take>
    void run(const std::byte* input, const Take& take) {
        rows_.load(input);
        rows_.forEachGroup(
            std::ssize(coefficients_), [&](std::int64_t group, std::int64_t row, std::int64_t end) {
                std::vector<double>& scores = scratch_[group];
                for (; row < end; ++row) {
                    for (std::size_t at = 0; at < scores.size(); ++at)
                        scores[at] =
                            weightedSum(rows_[row], &coefficients_[at * rows_.width()]) + intercepts_[at];
                    take(row, std::span(scores));
                }
            });
    }

private:
    FeatureRows rows_;
    Reals coefficients_;
    Reals intercepts_;
    std::vector<std::vector<double>> scratch_;
};

Types inferLinearRegressor(const NodeContext& context) {
    const std::int64_t targets = positive(context, "targets");
    checkLinearModel(context, targets);
    return {{ElementType::F32, {sampleCount(context), targets}}};
}

Kernel linearRegressorKernel(const NodeContext& context) {
    return [model = LinearScores(context, context.integer("targets")),
            transform = postTransformOf(context)](const KernelBuffers& buffers) mutable {
        model.run(buffers.inputs[0], [&](std::int64_t row, std::span<double> scores) {
            transformScores(transform, scores);
            std::ranges::copy(scores, buffers.out<float>() + row * scores.size());
        });
    };
}

/// Two classes may share one score, which is positive for the second.
std::int64_t linearScoreCount(const NodeContext& context) {
    const std::int64_t classes = classLabelsOf(context).size();
    return classes == 2 && context.get<Reals>("intercepts").size() == 1 ? 1 : classes;
}

Types inferLinearClassifier(const NodeContext& context) {
    checkLinearModel(context, linearScoreCount(context));
    return classifierTypes(context, classLabelsOf(context).size());
}

Kernel linearClassifierKernel(const NodeContext& context) {
    const std::int64_t count = linearScoreCount(context);
    const PostTransform transform = postTransformOf(context);
    return [model = LinearScores(context, count), labels = classLabelsOf(context), transform,
            binary = count == 1 ? std::optional(BinaryScores(transform, true))
                                : std::nullopt](const KernelBuffers& buffers) mutable {
        model.run(buffers.inputs[0], [&](std::int64_t row, std::span<double> scores) {
            float* result = buffers.out<float>(1) + row * labels.size();
            if (binary) {
                copyElement(labels, scores[0] > 0 ? 1 : 0, buffers.outputs[0], row);
                return binary->write(scores[0], result);
            }
            copyElement(labels, std::ranges::max_element(scores) - scores.begin(), buffers.outputs[0], row);
            transformScores(transform, scores);
            std::ranges::copy(scores, result);
        });
    };
}

double linearModelFlops(const NodeContext& context) {
    return 2.0 * static_cast<double>(sampleCount(context).size()) *
           static_cast<double>(context.get<Reals>("coefficients").size());
}

} // namespace

void addLinearModels(Registry& registry) {
    const AttributeSpec coefficients =
        learntAttribute("coefficients", AttributeKind::RealList, "A row of weights for each score.");
    const AttributeSpec intercepts =
        learntAttribute("intercepts", AttributeKind::RealList, "One for each score.");

    registry.add(regressor({
        .type = "LinearRegressor",
        .title = "Linear regressor",
        .namePrefix = "regressor",
        .help = "Weighted sums of each sample's features, from a model that another tool fitted.",
        .attributes = {coefficients, intercepts, integerAttribute("targets", "", 1, "The number of results."),
                       postTransformAttribute()},
        .infer = inferLinearRegressor,
        .kernel = linearRegressorKernel,
        .flops = linearModelFlops,
    }));
    registry.add(classifier(
        {
            .type = "LinearClassifier",
            .title = "Linear classifier",
            .namePrefix = "classifier",
            .help =
                "Scores each class by a weighted sum of the features, as a fitted logistic regression does.",
            .attributes = {coefficients, intercepts,
                           integerAttribute("multi_class", "", 0,
                                            "How it was fitted, which changes nothing.")},
            .infer = inferLinearClassifier,
            .kernel = linearClassifierKernel,
            .flops = linearModelFlops,
        },
        "classlabels_ints"));
}

} // namespace ty::ops
