#include "engine/ops/ml/scores.h"

#include <cmath>
#include <numbers>

namespace ty::ops {
namespace {

/// Uses Winitzki's approximation of the inverse error function, as ONNX's reference and ONNX Runtime do.
double probit(double probability) {
    constexpr double a = 0.147;
    const double x = 2 * probability - 1;
    const double logarithm = std::log((1 - x) * (1 + x));
    const double middle = 2 / (std::numbers::pi * a) + logarithm / 2;
    return std::copysign(std::sqrt(2 * (std::sqrt(middle * middle - logarithm / a) - middle)), x);
}

void softmaxOfScores(std::span<double> scores, bool keepsZeros) {
    constexpr double leastNonzero = 1e-7;
    const double largest = std::ranges::max(scores);
    double total = 0;
    for (double& score : scores) {
        score = keepsZeros && std::abs(score) <= leastNonzero ? 0 : std::exp(score - largest);
        total += score;
    }
    for (double& score : scores)
        score /= total;
}

} // namespace

const Texts& postTransformNames() {
    static const Texts names{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
    return names;
}

AttributeSpec postTransformAttribute() {
    return choiceAttribute("post_transform", "Then", postTransformNames(), "What is applied to the scores.");
}

PostTransform postTransformOf(const NodeContext& context) {
    const Texts& names = postTransformNames();
    return static_cast<PostTransform>(std::ranges::find(names, context.get<std::string>("post_transform")) -
                                      names.begin());
}

double logistic(double score) { return 1 / (1 + std::exp(-score)); }

void transformScores(PostTransform transform, std::span<double> scores) {
    if (transform == PostTransform::Probit)
        std::ranges::transform(scores, scores.begin(), probit);
    else if (transform == PostTransform::Logistic && scores.size() > 1)
        std::ranges::transform(scores, scores.begin(), logistic);
    else if (transform != PostTransform::None && scores.size() > 1)
        softmaxOfScores(scores, transform == PostTransform::SoftmaxZero);
}

BinaryScores::BinaryScores(PostTransform transform, bool isProbability)
    : isLogistic_(transform == PostTransform::Logistic), isProbability_(isProbability) {
    if (transform == PostTransform::Probit)
        fail("PROBIT is not defined for two classes that share one score");
}

void BinaryScores::write(double score, float* pair) const {
    pair[0] = static_cast<float>(isLogistic_ ? logistic(-score) : isProbability_ ? 1 - score : -score);
    pair[1] = static_cast<float>(isLogistic_ ? logistic(score) : score);
}

Operator regressor(Operator definition) {
    definition.category = Category::Layers;
    definition.inputs = {{"X"}};
    definition.lacksGradient = true;
    return mlOperator(std::move(definition));
}

Operator classifier(Operator definition, const std::string& integerLabels) {
    definition.outputs = {{"labels"}, {"scores"}};
    definition.attributes.insert(
        definition.attributes.end(),
        {learntAttribute(integerLabels, AttributeKind::IntegerList, "The labels, if they are numbers."),
         learntAttribute("classlabels_strings", AttributeKind::TextList, "The labels, if they are strings."),
         postTransformAttribute()});
    return regressor(std::move(definition));
}

Tensor classLabelsOf(const NodeContext& context) {
    const bool isShortName = context.definition().attribute("classlabels_ints") != nullptr;
    Tensor labels =
        listAmong(context, {isShortName ? "classlabels_ints" : "classlabels_int64s", "classlabels_strings"});
    if (labels.size() < 2)
        fail("it needs at least two classes");
    return labels;
}

Types classifierTypes(const NodeContext& context, std::int64_t scoreCount) {
    const Dim samples = sampleCount(context);
    return {{classLabelsOf(context).element(), {samples}}, {ElementType::F32, {samples, scoreCount}}};
}

} // namespace ty::ops
