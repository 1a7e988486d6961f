#pragma once

#include "engine/ops/common/elementwise.h"

namespace ty::ops {

using kernels::Coefficients;

/// A function of one float, such as an activation. Its attributes, of which it may have two, reach `value`
/// and `slope` as coefficients. For an attribute with two choices, that is 0 for the default and 1 for the
/// other.
struct FunctionRow {
    std::string type;
    std::string title;
    Texts aliases;
    std::string help;
    kernels::ScalarFunction value = nullptr;
    kernels::ScalarFunction slope = nullptr; ///< Null where it is zero.
    std::vector<AttributeSpec> attributes;
    /// Without a `postOp` here, a kernel that it is fused into calls `value` for each element.
    Traits traits;
};

/// The whole operator, with its kernel and gradient. It is fused, and keeps its input's layout.
Operator pointwise(const FunctionRow& row, Category category);

/// For a function that back ends have vector code for. The coefficients become the post-op's alpha and beta.
PostOpRule vectorisedAs(Operation operation);

} // namespace ty::ops
