#include "engine/ops/ml/features.h"

#include "engine/ir/foreign_domains.h"
#include "engine/target/cpu_clones.h"

namespace ty::ops {

Operator mlOperator(Operator definition) {
    // Opset 5 deprecates the older tree ensembles.
    constexpr int usualOpset = 4;
    definition.domain = mlDomain;
    definition.opsets.last = std::max(definition.opsets.first, usualOpset);
    return definition;
}

Dim sampleCount(const NodeContext& context) {
    requireNumeric(context);
    const Shape& shape = context.shape(0);
    if (shape.empty() || shape.size() > 2)
        failAt(0, "expected a row of features for each sample, got {}", toString(shape));
    return shape.size() == 2 ? shape[0] : Dim(1);
}

void requireFeatureCount(const NodeContext& context, std::int64_t count) {
    if (const Dim& width = context.shape(0).back(); width.conflictsWith(count))
        failAt(0, "expected {}, got {}", formatCount(count, "feature"), width.size());
}

FeatureRows::FeatureRows(const NodeContext& context)
    : element_(context.element()),
      count_(sampleCount(context).size()),
      width_(context.extents(0).back()),
      values_(count_ * width_) {}

void FeatureRows::load(const std::byte* input) {
    withNativeType(element_, [&]<class T>(T) {
        using Rounded = std::conditional_t<std::is_integral_v<T>, float, T>;
        const auto* first = reinterpret_cast<const T*>(input);
        std::transform(first, first + values_.size(), values_.begin(),
                       [](T value) { return static_cast<Rounded>(value); });
    });
}

TY_FOR_EACH_CPU double weightedSum(std::span<const double> features, const float* weights) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t at = 0; at < features.size(); ++at)
        sum += features[at] * weights[at];
    return sum;
}

} // namespace ty::ops
