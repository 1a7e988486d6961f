#pragma once

#include "engine/passes/rewriter.h"

/// A quantised ONNX model states each layer in f32, between nodes that quantise and dequantise. The passes in
/// this folder restate it with the integer operators, which a back end can run in int8.
namespace ty {

/// The parameters of a QuantizeLinear or DequantizeLinear between f32 and an 8-bit integer type.
struct QuantisationParameters {
    ElementType element{};
    double scale = 0;
    double zero = 0;
    bool operator==(const QuantisationParameters&) const = default;
};

/// Empty unless the node has one constant scale and zero point for the whole tensor. The node may be null.
std::optional<QuantisationParameters> parametersOf(const Rewriter& rewriter, const Node* node);

inline Tensor u8Scalar(double value) { return Tensor::fromValues(ElementType::U8, {}, {value}); }

} // namespace ty
