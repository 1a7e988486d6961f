#pragma once

#include "engine/ops/ml/features.h"

/// How a model's raw scores become its results. ONNX leaves much of this open, so it follows ONNX Runtime,
/// for which the converters write their files.
namespace ty::ops {

/// In the order of TreeEnsemble's codes.
enum class PostTransform : std::uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

const Texts& postTransformNames();
AttributeSpec postTransformAttribute();
PostTransform postTransformOf(const NodeContext& context);

/// Transforms one sample's scores. A single score is changed only by Probit.
void transformScores(PostTransform transform, std::span<double> scores);

/// A model of two classes may compute only the second one's score. This derives both from it.
class BinaryScores {
public:
    /// Throws Error for Probit, which no runtime defines here. A score is either a probability or a margin.
    BinaryScores(PostTransform transform, bool isProbability);

    void write(double score, float* pair) const;

private:
    bool isLogistic_;
    bool isProbability_;
};

double logistic(double score);

/// Completes a classifier, which gives each sample's label and its scores. `integerLabels` is the name of the
/// attribute that lists labels that are numbers.
Operator classifier(Operator definition, const std::string& integerLabels);
/// Throws Error unless there are at least two.
Tensor classLabelsOf(const NodeContext& context);
Types classifierTypes(const NodeContext& context, std::int64_t scoreCount);

/// Completes a model that gives only scores.
Operator regressor(Operator definition);

} // namespace ty::ops
