// Operators that compute each element by itself: a row each, over two shared kernels.

#include "engine/core/strided_walk.h"
#include "engine/ops/families.h"
#include "engine/ops/rules.h"

#include <algorithm>

namespace ty::ops {
namespace {

struct ElementwiseRow {
    std::string type;
    std::string title;
    std::string namePrefix;
    Category category;
    Texts aliases;
    std::string help;
};

/// Integers wrap around, as in NumPy; only unsigned arithmetic promises that.
template <class T>
auto wrapping(T value) {
    if constexpr (std::is_integral_v<T>)
        return static_cast<std::uint64_t>(value); // NOLINT(bugprone-signed-char-misuse): i8 is a number
    else
        return value;
}

Operator fromRow(const ElementwiseRow& row) {
    return {.type = row.type,
            .title = row.title,
            .namePrefix = row.namePrefix,
            .category = row.category,
            .aliases = row.aliases,
            .help = row.help,
            .flops = [](const NodeContext& context) {
                return static_cast<double>(elementCount(context.outputExtents()));
            }};
}

template <class Function>
Operator unary(const ElementwiseRow& row, Function function) {
    Operator definition = fromRow(row);
    definition.inputs = {{"X"}};
    definition.infer = [](const NodeContext& context) {
        requireNumeric(context);
        return Types{context.type(0)};
    };
    definition.kernel = [function](const NodeContext& context) {
        return withNativeType(context.element(), [&]<class T>(T) -> Kernel {
            return [function, count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
                std::transform(buffers.in<T>(0), buffers.in<T>(0) + count, buffers.out<T>(), function);
            };
        });
    };
    return definition;
}

template <class T, class Function>
Kernel broadcastKernel(const NodeContext& context, Function function) {
    const Extents extents = context.outputExtents();
    const StridedWalk<2> walk(extents, {broadcastStrides(context.extents(0), extents.size()),
                                        broadcastStrides(context.extents(1), extents.size())});
    return [function, walk](const KernelBuffers& buffers) {
        const T* a = buffers.in<T>(0);
        const T* b = buffers.in<T>(1);
        auto* result = buffers.out<std::invoke_result_t<Function, T, T>>();
        walk.run([&](const auto& at) { *result++ = function(a[at[0]], b[at[1]]); });
    };
}

template <class Function>
Operator binary(const ElementwiseRow& row, const std::string& sign, Function function) {
    constexpr bool compares = std::is_same_v<std::invoke_result_t<Function, float, float>, bool>;
    Operator definition = fromRow(row);
    definition.inputs = {{"A"}, {"B", PortKind::Operand}};
    definition.infer = [](const NodeContext& context) {
        requireNumeric(context);
        requireOneElementType(context);
        return Types{{compares ? ElementType::Bool : context.element(),
                      broadcast(context.shape(0), context.shape(1))}};
    };
    definition.kernel = [function](const NodeContext& context) {
        return withNativeType(context.element(),
                              [&]<class T>(T) { return broadcastKernel<T>(context, function); });
    };
    definition.summary = [sign](const NodeContext& context) {
        const bool bound = context.node().boundWeight(1) != nullptr;
        return bound ? std::format("A {} {}", sign, formatAttribute(*context.constant(1))) : std::string();
    };
    return definition;
}

} // namespace

void addElementwise(Registry& registry) {
    registry.add(unary(
        {"Relu", "ReLU", "relu", Category::Activate, {"rectifier"}, "Replaces negative values with zero."},
        []<class T>(T x) { return std::max(x, T{}); }));
    registry.add(binary({"Add",
                         "Add",
                         "add",
                         Category::Combine,
                         {"CAddTable", "residual", "sum", "plus"},
                         "Adds two tensors, broadcasting as NumPy does."},
                        "+", []<class T>(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); }));
    registry.add(binary({"Mul",
                         "Multiply",
                         "multiply",
                         Category::Combine,
                         {"CMulTable", "scale", "times"},
                         "Multiplies two tensors element by element, broadcasting as NumPy does."},
                        "×", []<class T>(T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); }));
    registry.add(
        binary({"Greater",
                "Greater",
                "greater",
                Category::Control,
                {"gt", "compare", "threshold", "predicate"},
                "True where A is greater than B. On a single value, it makes a predicate for a Switch."},
               ">", []<class T>(T a, T b) { return a > b; }));
}

} // namespace ty::ops
