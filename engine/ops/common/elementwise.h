#pragma once

#include "engine/core/strided_walk.h"
#include "engine/ops/common/rules.h"

#include <algorithm>

/// Completes the definitions of operators that compute each element by itself, over two shared kernels.
namespace ty::ops {

using kernels::Operation;

/// For an operator that is always this function of input 0.
PostOpRule fixedPostOp(const kernels::PostOp& postOp);

/// For an operator on two inputs. One that does not commute gives `swapped`, for a value on input 1.
PostOpRule binaryPostOp(Operation operation, std::optional<Operation> swapped = std::nullopt);

/// Throws unless input 0 has an element type that the operator is defined for.
using TypeCheck = void (*)(const NodeContext&);

inline double oneFlopEach(const NodeContext& context) {
    return isNumber(context.element()) ? static_cast<double>(elementCount(context.outputExtents())) : 0;
}

/// Visits the result in order, with the offsets of inputs 0 and 1.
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

/// A summary such as "A + 1", for a node whose input 1 is typed.
std::function<std::string(const NodeContext&)> operandSummary(std::string sign);

/// Completes an operator on two inputs of one type, except for its kernel. Its result has their type, or this
/// one.
Operator broadcasting(Operator definition, const std::string& sign, TypeCheck check,
                      std::optional<ElementType> result = {});

/// A kernel that the definition has already is the one for strings.
template <class Function>
Operator binary(Operator definition, const std::string& sign, TypeCheck check, Function function) {
    constexpr bool compares = std::is_same_v<std::invoke_result_t<Function, float, float>, bool>;
    definition.takes.strings = static_cast<bool>(definition.kernel);
    definition.kernel = [function, onStrings = definition.kernel](const NodeContext& context) {
        if (context.element() == ElementType::String)
            return onStrings(context);
        return withNativeType(context.element(),
                              [&]<class T>(T) { return broadcastKernel<T>(context, function); });
    };
    return broadcasting(std::move(definition), sign, check,
                        compares ? std::optional(ElementType::Bool) : std::nullopt);
}

/// Input 0's strings, each followed by input 1's.
Kernel concatenationKernel(const NodeContext& context);

} // namespace ty::ops
