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

/// Completes a binary operator whose `kernelOf(T, context)` serves numbers. If `definition` already has a
/// kernel, that kernel is used for string inputs.
template <class MakeKernel>
Operator binaryWithKernel(Operator definition, const std::string& sign, TypeCheck check, MakeKernel kernelOf,
                          std::optional<ElementType> result = {}) {
    definition.takes.strings = static_cast<bool>(definition.kernel);
    definition.kernel = [onNumbers = forNumbers(kernelOf),
                         onStrings = definition.kernel](const NodeContext& context) {
        return context.element() == ElementType::String ? onStrings(context) : onNumbers(context);
    };
    return broadcasting(std::move(definition), sign, check, result);
}

/// The same, for one that applies `function` to numbers and gives their type.
template <class Function>
Operator binary(Operator definition, const std::string& sign, TypeCheck check, Function function) {
    return binaryWithKernel(
        std::move(definition), sign, check,
        [function]<class T>(T, const NodeContext& context) { return broadcastKernel<T>(context, function); });
}

/// Appends each string of input 1 to the matching string of input 0, with broadcasting.
Kernel concatenationKernel(const NodeContext& context);

} // namespace ty::ops
