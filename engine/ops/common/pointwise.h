#pragma once

#include "engine/ops/common/elementwise.h"

namespace ty::ops {

using kernels::Coefficients;

/// Describes an elementwise function of one float, such as an activation. `slope` is its derivative. Up to
/// two attributes are passed to `value` and `slope` as coefficients. An attribute with two choices is passed
/// as 0 for the default and 1 for the other.
struct FunctionRow {
    std::string type;
    std::string title;
    Texts aliases;
    std::string help;
    kernels::ScalarFunction value = nullptr;
    kernels::ScalarFunction slope = nullptr; ///< Null if the derivative is zero or not needed.
    std::vector<AttributeSpec> attributes;
    /// If `traits.postOp` is not set, a kernel that the function is fused into calls `value` for each
    /// element.
    Traits traits;
    std::string_view domain; ///< Empty for an operator of ONNX, and `ownDomain` for one that ONNX lacks.
};

/// Builds the operator, with its kernel and gradient. The operator can be fused as a post-op, and keeps its
/// input's layout.
Operator pointwise(const FunctionRow& row, Category category);

/// The post-op rule of a function that the back ends have vectorised code for. The coefficients become the
/// post-op's alpha and beta.
PostOpRule vectorisedAs(Operation operation);

} // namespace ty::ops
