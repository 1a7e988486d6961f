// Powers and remainders, whose rules differ between integers and floats.

#include "engine/ops/common/elementwise.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/families.h"

#include <cmath>
#include <utility>

namespace ty::ops {
namespace {

/// An exact integer power, which wraps around on overflow as other integer arithmetic does.
std::uint64_t integerPower(std::uint64_t base, std::uint64_t exponent) {
    std::uint64_t result = 1;
    for (; exponent != 0; exponent /= 2, base *= base)
        result *= exponent % 2 == 0 ? 1 : base;
    return result;
}

template <class T>
T power(T base, double exponent) {
    if constexpr (std::is_integral_v<T>) {
        if (exponent >= 0 && exponent < 0x1p63 && exponent == std::floor(exponent))
            return static_cast<T>(integerPower(wrapping(base), static_cast<std::uint64_t>(exponent)));
        const double limit = std::nextafter(static_cast<double>(std::numeric_limits<T>::max()) + 1, 0);
        const double exact = std::pow(static_cast<double>(base), exponent);
        return std::isnan(exact) ? 0 : static_cast<T>(std::min(exact, limit));
    } else {
        // Squares (in layer norms) and cubes (in GELUs) are common, and std::pow is many times slower.
        const double x = base;
        return static_cast<T>(exponent == 2 ? x * x : exponent == 3 ? x * x * x : std::pow(x, exponent));
    }
}

template <class T>
Kernel powerKernel(const NodeContext& context) {
    return [walk = broadcastWalk(context), exponentType = context.element(1)](const KernelBuffers& buffers) {
        T* result = buffers.out<T>();
        std::int64_t loaded = -1;
        double exponent = 0;
        walk.run([&](const auto& at) {
            if (std::exchange(loaded, at[1]) != at[1])
                exponent = loadElement(exponentType, buffers.inputs[1], at[1]);
            *result++ = power(buffers.in<T>(0)[at[0]], exponent);
        });
    };
}

BackwardKernel powerBackward(const NodeContext& context) {
    return [walk = broadcastWalk(context),
            types = std::array{context.element(0), context.element(1)}](const BackwardBuffers& buffers) {
        std::int64_t next = 0;
        walk.run([&](const auto& at) {
            const double gradOutput =
                isFloat(types[0]) ? FloatReader(types[0], buffers.gradOutput<std::byte>())[next++] : 0;
            const double x = loadElement(types[0], buffers.inputs[0], at[0]);
            const double y = loadElement(types[1], buffers.inputs[1], at[1]);
            if (buffers.gradients[0] && isFloat(types[0]) && y != 0)
                FloatWriter(types[0], buffers.gradients[0]).add(at[0], gradOutput * y * std::pow(x, y - 1));
            if (buffers.gradients[1] && isFloat(types[1]) && x != 0)
                FloatWriter(types[1], buffers.gradients[1])
                    .add(at[1], gradOutput * std::pow(x, y) * std::log(x));
        });
    };
}

/// The remainder that has the sign of the dividend.
template <class T>
T truncatedRemainder(T a, T b) {
    if constexpr (std::is_integral_v<T>) {
        if (b == 0)
            fail("an integer is divided by zero");
        // The lowest value would overflow.
        return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 : static_cast<T>(a % b);
    } else {
        return std::fmod(a, b);
    }
}

template <class T>
Kernel remainderKernel(const NodeContext& context) {
    return broadcastKernel<T>(context, [followsDivisor = !context.flag("fmod")](T a, T b) {
        const T rest = truncatedRemainder(a, b);
        return followsDivisor && rest != 0 && (rest > 0) != (b > 0) ? static_cast<T>(rest + b) : rest;
    });
}

std::optional<kernels::PostOp> powerPostOp(const NodeContext& context, int valuePort) {
    const Tensor* exponent = context.constant(1);
    if (valuePort != 0 || !exponent || exponent->size() != 1 ||
        (exponent->at(0) != 2 && exponent->at(0) != 3))
        return std::nullopt;
    return kernels::PostOp{exponent->at(0) == 2 ? Operation::Square : Operation::Cube};
}

} // namespace

void addPowers(Registry& registry) {
    registry.add({
        .type = "Pow",
        .traits = {.isElementwise = true, .postOp = powerPostOp},
        .title = "Power",
        .namePrefix = "power",
        .category = Category::Maths,
        .aliases = {"square"},
        .help = "A to the power of B, broadcasting as NumPy does. The result has A's type.",
        .inputs = {{"A"}, {"B", PortKind::Operand}},
        .infer =
            [](const NodeContext& context) {
                requireNumeric(context);
                return Types{{context.element(), broadcast(context.shape(0), context.shape(1))}};
            },
        .kernel = forNumbers([]<class T>(T, const NodeContext& context) { return powerKernel<T>(context); }),
        .flops = oneFlopEach,
        .summary = operandSummary("^"),
        .gradient = [](GradientBuilder& builder) { builder.giveByKernel({0, 1}, {.inputs = {0, 1}}); },
        .backward = powerBackward,
        .stepKind = "binary",
    });
    registry.add(broadcasting({.type = "Mod",
                               .traits = {.isShapeArithmetic = true},
                               .title = "Remainder",
                               .namePrefix = "remainder",
                               .category = Category::Maths,
                               .aliases = {"fmod", "modulo"},
                               .help = "What is left when A is divided by B, broadcasting as NumPy does.",
                               .attributes = {flagAttribute("fmod", "Sign of A", false,
                                                            "The result has the sign of A, and not of B.")},
                               .kernel = forNumbers([]<class T>(T, const NodeContext& context) {
                                   return remainderKernel<T>(context);
                               }),
                               .lacksGradient = true},
                              "mod", requireNumeric));
}

} // namespace ty::ops
