#pragma once

#include "engine/core/os/thread_team.h"
#include "engine/ops/common/look_up.h"

#include <algorithm>

/// What the operators of ai.onnx.ml share. Their input is a matrix with a row of features for each sample, or
/// a vector for one sample.
namespace ty::ops {

/// Puts the operator in ai.onnx.ml.
Operator mlOperator(Operator definition);

/// The number of samples. Throws Error unless input 0 is a matrix or a vector of numbers.
Dim sampleCount(const NodeContext& context);
/// Throws Error unless each sample could have `count` features.
void requireFeatureCount(const NodeContext& context, std::int64_t count);

/// A kernel's copy of its input, in one type for all.
class FeatureRows {
public:
    explicit FeatureRows(const NodeContext& context);

    /// Integers are rounded to f32, in which the models were trained.
    void load(const std::byte* input);

    std::int64_t count() const { return count_; }
    std::int64_t width() const { return width_; }
    std::span<const double> operator[](std::int64_t row) const {
        return std::span(values_).subspan(row * width_, width_);
    }

    /// The rows are divided into this many groups, so a kernel needs scratch memory for each.
    std::int64_t groupCount() const { return std::min(count_, mostGroups); }

    /// Calls `work(group, firstRow, endRow)`, in parallel if the rows take enough operations. It must not
    /// throw.
    template <class Work>
    void forEachGroup(std::int64_t operationsPerRow, const Work& work) const {
        constexpr std::int64_t leastParallelWork = 1 << 14;
        const std::int64_t groups = groupCount();
        forEachIndex(
            groups, groups > 1 && count_ * operationsPerRow > leastParallelWork,
            [&](std::int64_t group) { work(group, count_ * group / groups, count_ * (group + 1) / groups); });
    }

private:
    static constexpr std::int64_t mostGroups = 32;

    ElementType element_;
    std::int64_t count_;
    std::int64_t width_;
    std::vector<double> values_;
};

/// `weights` has a value for each feature.
double weightedSum(std::span<const double> features, const float* weights);

} // namespace ty::ops
