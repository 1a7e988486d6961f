#pragma once

#include "engine/ops/common/int8_weights.h"
#include "engine/passes/rewriter.h"

/// Helpers for the passes that lower a layer's precision.
namespace ty {

/// A Conv, Gemm or MatMul of f32 that is a plain product with input 1, plus a bias for each channel.
struct WeightedLayer {
    Node node;
    Extents weights;
    int channelAxis = 0; ///< The axis of the weights that becomes the result's channels.
    std::int64_t groups = 1;

    std::int64_t channels() const { return weights[channelAxis]; }
    bool isDepthwise() const { return groups > 1 && weights[1] == 1; }
};

/// Empty for any other node.
std::optional<WeightedLayer> asWeightedLayer(const Rewriter& rewriter, const Node& node);

/// The quantised u8 values that a layer reads in place of its f32 input, with their scale and zero point.
struct Int8Input {
    Source bytes;
    Source scale;
    Source zero;
};

/// Adds a DynamicQuantizeLinear, which finds the range of its input in each run.
Int8Input quantiseInEachRun(const NodeBuilder& builder, const Source& input);

/// Adds a ConvInteger or MatMulInteger, a Cast, a Mul by the scales and an Add of the bias, which together do
/// the layer's work. Returns their result.
Value multiplyInInt8(const NodeBuilder& builder, const WeightedLayer& layer, const Int8Input& input,
                     const ops::Int8Weights& weights, const std::optional<Tensor>& bias);

/// Reshapes `values`, which has one number for each channel, so that it broadcasts over the layer's result.
Tensor alongChannels(const WeightedLayer& layer, const Tensor& values);

bool isAllFinite(const Tensor& floats);

} // namespace ty
