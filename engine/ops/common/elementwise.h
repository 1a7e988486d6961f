#pragma once

#include "engine/core/strided_walk.h"
#include "engine/ops/common/rules.h"

#include <algorithm>

/// Helpers for defining unary and binary elementwise operators.
namespace ty::ops {

using kernels::Operation;

/// The post-op rule of an operator that always fuses as `postOp`, applied to input 0.
PostOpRule fixedPostOp(const kernels::PostOp& postOp);

/// The post-op rule of a binary operator. If the operator is not commutative, `swapped` is the operation to
/// use when the preceding kernel's result arrives on input 1.
PostOpRule binaryPostOp(Operation operation, std::optional<Operation> swapped = std::nullopt);

/// Throws unless input 0 has an element type that the operator is defined for.
using TypeCheck = void (*)(const NodeContext&);

inline double oneFlopEach(const NodeContext& context) {
    return isNumber(context.element()) ? static_cast<double>(elementCount(context.outputExtents())) : 0;
}

/// Visits the output elements in order, with the matching offsets in inputs 0 and 1.
inline StridedWalk<2> broadcastWalk(const NodeContext& context) {
    const Extents extents = context.outputExtents();
    return {extents,
            {broadcastStrides(context.extents(0), extents.size()),
             broadcastStrides(context.extents(1), extents.size())}};
}

template <class T, class Function>
Kernel broadcastKernel(const NodeContext& context, Function function) {
    return [function, walk = broadcastWalk(context)](const KernelBuffers& buffers) {
        const T* a = buffers.in<T>(0);
        const T* b = buffers.in<T>(1);
        auto* result = buffers.out<std::invoke_result_t<Function, T, T>>();
        walk.run([&](const auto& at) { *result++ = function(a[at[0]], b[at[1]]); });
    };
}

/// As broadcastKernel(), with loops that vectorise. Masks are large, and no back end makes them.
template <class T, class Compare>
Kernel comparisonKernel(const NodeContext& context, Compare compare) {
    return [compare, walk = broadcastWalk(context)](const KernelBuffers& buffers) {
        const std::int64_t length = walk.rowLength();
        bool* result = buffers.out<bool>();
        const auto fillRow = [&](const auto valueAt) {
            bool* const row = std::exchange(result, result + length);
            const std::int64_t count = length;
#pragma omp simd
            for (std::int64_t at = 0; at < count; ++at)
                row[at] = valueAt(at);
        };
        walk.runRows([&](const auto& start) {
            const T* a = buffers.in<T>(0) + start[0];
            const T* b = buffers.in<T>(1) + start[1];
            if (length > 0 && walk.stridesInRow()[0] == 0)
                fillRow([=, first = *a](std::int64_t at) { return compare(first, b[at]); });
            else if (length > 0 && walk.stridesInRow()[1] == 0)
                fillRow([=, second = *b](std::int64_t at) { return compare(a[at], second); });
            else
                fillRow([=](std::int64_t at) { return compare(a[at], b[at]); });
        });
    };
}

template <class Function>
Operator unary(Operator definition, TypeCheck check, Function function) {
    definition.inputs = {{"X"}};
    definition.infer = [check](const NodeContext& context) {
        check(context);
        return Types{context.type(0)};
    };
    definition.kernel = forNumbers([function]<class T>(T, const NodeContext& context) -> Kernel {
        return [function, count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
            std::transform(buffers.in<T>(0), buffers.in<T>(0) + count, buffers.out<T>(),
                           [&](T x) { return static_cast<T>(function(x)); });
        };
    });
    definition.flops = oneFlopEach;
    definition.traits.isElementwise = true;
    definition.stepKind = "eltwise";
    return definition;
}

/// Makes a node summary such as "A + 1". It is empty unless input 1 is a constant stored on the node.
std::function<std::string(const NodeContext&)> operandSummary(std::string sign);

/// Completes a broadcasting binary operator, except for its kernel. Both inputs must have the same element
/// type. The output has that type too, unless `result` is given.
Operator broadcasting(Operator definition, const std::string& sign, TypeCheck check,
                      std::optional<ElementType> result = {});

/// Completes a binary operator that applies `function` to numbers. If `definition` already has a kernel, that
/// kernel is used for string inputs.
template <class Function>
Operator binary(Operator definition, const std::string& sign, TypeCheck check, Function function) {
    constexpr bool compares = std::is_same_v<std::invoke_result_t<Function, float, float>, bool>;
    definition.takes.strings = static_cast<bool>(definition.kernel);
    definition.kernel = [function, onStrings = definition.kernel](const NodeContext& context) {
        if (context.element() == ElementType::String)
            return onStrings(context);
        return withNativeType(context.element(), [&]<class T>(T) {
            if constexpr (compares)
                return comparisonKernel<T>(context, function);
            else
                return broadcastKernel<T>(context, function);
        });
    };
    return broadcasting(std::move(definition), sign, check,
                        compares ? std::optional(ElementType::Bool) : std::nullopt);
}

/// Appends each string of input 1 to the matching string of input 0, with broadcasting.
Kernel concatenationKernel(const NodeContext& context);

} // namespace ty::ops
