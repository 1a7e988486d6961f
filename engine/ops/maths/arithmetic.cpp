// Elementwise arithmetic. Most gradients are built from these same operators.

#include "engine/ops/common/elementwise.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {
namespace {

/// Gives an operand's gradient, summed over the axes along which it was broadcast.
void giveUnbroadcast(GradientBuilder& builder, int port, const std::function<Value()>& make) {
    builder.give(port, [&] { return builder.shapedLike("SumLike", make(), port); });
}

void differentiateAdd(GradientBuilder& g) {
    for (const int port : {0, 1})
        giveUnbroadcast(g, port, [&] { return g.gradOutput(); });
}

void differentiateSubtract(GradientBuilder& g) {
    giveUnbroadcast(g, 0, [&] { return g.gradOutput(); });
    giveUnbroadcast(g, 1, [&] { return g.addNode("Neg", {g.gradOutput()}); });
}

void differentiateMultiply(GradientBuilder& g) {
    for (const int port : {0, 1})
        giveUnbroadcast(g, port, [&] { return g.addNode("Mul", {g.gradOutput(), g.input(1 - port)}); });
}

/// The gradient of the divisor in y = a / divisor: −gradOutput × y / divisor.
Value divisorGradient(GradientBuilder& g, int port) {
    return g.addNode("Neg",
                     {g.addNode("Div", {g.addNode("Mul", {g.gradOutput(), g.output()}), g.input(port)})});
}

void differentiateDivide(GradientBuilder& g) {
    giveUnbroadcast(g, 0, [&] { return g.addNode("Div", {g.gradOutput(), g.input(1)}); });
    giveUnbroadcast(g, 1, [&] { return divisorGradient(g, 1); });
}

/// Integers round towards zero.
template <class T>
T divide(T a, T b) {
    if constexpr (std::is_integral_v<T>) {
        if (b == 0)
            fail("an integer is divided by zero");
        if (std::is_signed_v<T> && b == static_cast<T>(-1))
            return static_cast<T>(-wrapping(a)); // The lowest value would overflow.
    }
    return static_cast<T>(a / b);
}

/// Iterates over any number of inputs, each broadcast to the output's shape.
class BroadcastWalks {
public:
    explicit BroadcastWalks(const NodeContext& context) {
        const Extents extents = context.outputExtents();
        for (int port = 0; port < context.node().inputCount(); ++port)
            walks_.emplace_back(extents, std::array{broadcastStrides(context.extents(port), extents.size()),
                                                    rowMajorStrides(extents)});
    }

    /// Calls `visit(port, inputOffset, resultOffset)`, one port after another.
    template <class Visit>
    void run(const Visit& visit) const {
        for (std::size_t port = 0; port < walks_.size(); ++port)
            walks_[port].run([&](const auto& at) { visit(port, at[0], at[1]); });
    }

private:
    std::vector<StridedWalk<2>> walks_;
};

/// An input receives gradOutput only where it is the unique maximum or minimum.
template <class T>
BackwardKernel extremeBackward(const NodeContext& context) {
    const auto winners = std::make_shared<std::vector<int>>(elementCount(context.outputExtents()));
    return [walks = BroadcastWalks(context), winners](const BackwardBuffers& buffers) {
        std::ranges::fill(*winners, 0);
        walks.run([&](std::size_t port, std::int64_t from, std::int64_t to) {
            (*winners)[to] += buffers.in<T>(port)[from] == buffers.output<T>()[to] ? 1 : 0;
        });
        walks.run([&](std::size_t port, std::int64_t from, std::int64_t to) {
            if (buffers.gradient<T>(port) && (*winners)[to] == 1 &&
                buffers.in<T>(port)[from] == buffers.output<T>()[to])
                buffers.gradient<T>(port)[from] += buffers.gradOutput<T>()[to];
        });
    };
}

Types broadcastAll(const NodeContext& context) {
    requireNumeric(context);
    requireOneElementType(context);
    TensorType result = context.type(0);
    for (int port = 1; port < context.node().inputCount(); ++port)
        result.shape = broadcast(result.shape, context.shape(port));
    return {result};
}

Operator average() {
    return {
        .type = "Mean",
        .title = "Average",
        .namePrefix = "average",
        .category = Category::Combine,
        .aliases = {"CAveTable"},
        .help = "The mean of its inputs at each element, broadcasting as NumPy does.",
        .inputs = {{.name = "inputs", .variadic = true}},
        .infer =
            [](const NodeContext& context) {
                requireFloat(context);
                return broadcastAll(context);
            },
        .kernel =
            [](const NodeContext& context) {
                return onFloats(context.element(),
                                [walks = BroadcastWalks(context),
                                 count = context.node().inputCount()](const FloatBuffers& buffers) {
                                    walks.run([&](int port, std::int64_t from, std::int64_t to) {
                                        if (port == 0)
                                            buffers.out().set(to, 0);
                                        buffers.out().add(to, buffers.in(port)[from] / count);
                                    });
                                });
            },
        .flops = oneFlopEach,
        .gradient = [](GradientBuilder& builder) { builder.giveByKernel(builder.wantedPorts(), {}); },
        .backward =
            [](const NodeContext& context) {
                return backwardOnFloats(
                    context.element(), [walks = BroadcastWalks(context), count = context.node().inputCount()](
                                           const FloatBackwardBuffers& buffers) {
                        walks.run([&](int port, std::int64_t from, std::int64_t to) {
                            if (buffers.gradient(port))
                                buffers.gradient(port).add(from, buffers.gradOutput()[to] / count);
                        });
                    });
            },
        .stepKind = "sum",
    };
}

template <class Beats>
Operator extreme(Operator definition, Beats beats) {
    definition.category = Category::Maths;
    definition.help += ", broadcasting as NumPy does. Where inputs tie, none of them gets a gradient.";
    definition.inputs = {{"A"}, {.name = "B", .kind = PortKind::Operand, .optional = true, .variadic = true}};
    definition.infer = broadcastAll;
    definition.kernel = forNumbers([beats]<class T>(T, const NodeContext& context) -> Kernel {
        return [beats, walks = BroadcastWalks(context)](const KernelBuffers& buffers) {
            walks.run([&](std::size_t port, std::int64_t from, std::int64_t to) {
                const T value = buffers.in<T>(port)[from];
                if (port == 0 || beats(value, buffers.out<T>()[to]) || std::isnan(value))
                    buffers.out<T>()[to] = value;
            });
        };
    });
    definition.flops = oneFlopEach;
    definition.gradient = [](GradientBuilder& builder) {
        const auto ports = std::views::iota(0, builder.context().node().inputCount());
        builder.giveByKernel(builder.wantedPorts(), {{ports.begin(), ports.end()}, true});
    };
    definition.backward =
        forFloats([]<class T>(T, const NodeContext& context) { return extremeBackward<T>(context); });
    definition.traits.isElementwise = true;
    definition.stepKind = "binary";
    return definition;
}

void addBinaryArithmetic(Registry& registry) {
    registry.add(binary(
        {.type = "Add",
         .traits = {.postOp = binaryPostOp(Operation::Add),
                    .isShapeArithmetic = true,
                    .int8 = Int8Rule::Requantises},
         .title = "Add",
         .namePrefix = "add",
         .category = Category::Combine,
         .aliases = {"residual sum", "plus"},
         .help = "Adds two tensors, broadcasting as NumPy does. On strings it gives A followed by B.",
         .kernel = concatenationKernel,
         .gradient = differentiateAdd},
        "+", requireNumeric, []<class T>(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); }));
    registry.add(binary({.type = "Mul",
                         .traits = {.postOp = binaryPostOp(Operation::Multiply), .isShapeArithmetic = true},
                         .title = "Multiply",
                         .namePrefix = "multiply",
                         .category = Category::Combine,
                         .aliases = {"CMulTable", "scale", "times"},
                         .help = "Multiplies two tensors element by element, broadcasting as NumPy does.",
                         .gradient = differentiateMultiply},
                        "×", requireNumeric,
                        []<class T>(T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); }));
    registry.add(binary({.type = "Sub",
                         .traits = {.postOp = binaryPostOp(Operation::Subtract, Operation::SubtractFrom),
                                    .isShapeArithmetic = true},
                         .title = "Subtract",
                         .namePrefix = "subtract",
                         .category = Category::Maths,
                         .aliases = {"CSubTable", "minus"},
                         .help = "Subtracts B from A, broadcasting as NumPy does.",
                         .gradient = differentiateSubtract},
                        "−", requireNumeric,
                        []<class T>(T a, T b) { return static_cast<T>(wrapping(a) - wrapping(b)); }));
    registry.add(binary({.type = "Div",
                         .traits = {.postOp = binaryPostOp(Operation::Divide, Operation::DivideInto),
                                    .isShapeArithmetic = true},
                         .title = "Divide",
                         .namePrefix = "divide",
                         .category = Category::Maths,
                         .aliases = {"CDivTable"},
                         .help = "Divides A by B, broadcasting as NumPy does. Integers round towards zero, "
                                 "and dividing them by zero is an error.",
                         .gradient = differentiateDivide},
                        "/", requireNumeric, []<class T>(T a, T b) { return divide(a, b); }));
}

void addUnaryArithmetic(Registry& registry) {
    registry.add(
        unary({.type = "Round",
               .title = "Round",
               .namePrefix = "round",
               .category = Category::Maths,
               .aliases = {"rint"},
               .help = "The nearest whole number; halves round to even. No gradient flows through it."},
              requireFloat, [](double x) { return std::nearbyint(x); }));
    registry.add(
        unary({.type = "Neg",
               .traits = {.postOp = fixedPostOp({Operation::Negate})},
               .title = "Negate",
               .namePrefix = "negate",
               .category = Category::Maths,
               .aliases = {"Negative", "minus"},
               .help = "Changes each value's sign.",
               .gradient =
                   [](GradientBuilder& g) { g.give(0, [&] { return g.addNode("Neg", {g.gradOutput()}); }); }},
              requireNumeric, [](auto x) { return -wrapping(x); }));
    registry.add(
        unary({.type = "Reciprocal",
               .traits = {.postOp = fixedPostOp({Operation::Reciprocal})},
               .title = "Reciprocal",
               .namePrefix = "reciprocal",
               .category = Category::Maths,
               .aliases = {"inverse"},
               .help = "One divided by each value.",
               .gradient = [](GradientBuilder& g) { g.give(0, [&] { return divisorGradient(g, 0); }); }},
              requireFloat, [](double x) { return 1 / x; }));
    registry.add(unary({.type = "Exp",
                        .traits = {.postOp = fixedPostOp({Operation::Exp}), .keepsRanking = true},
                        .title = "Exp",
                        .namePrefix = "exp",
                        .category = Category::Maths,
                        .aliases = {"exponential"},
                        .help = "e to the power of each value.",
                        .gradient =
                            [](GradientBuilder& g) {
                                g.give(0, [&] { return g.addNode("Mul", {g.gradOutput(), g.output()}); });
                            }},
                       requireFloat, [](double x) { return std::exp(x); }));
    registry.add(unary({.type = "Log",
                        .traits = {.postOp = fixedPostOp({Operation::Log}), .keepsRanking = true},
                        .title = "Log",
                        .namePrefix = "log",
                        .category = Category::Maths,
                        .aliases = {"logarithm", "ln"},
                        .help = "The natural logarithm of each value.",
                        .gradient =
                            [](GradientBuilder& g) {
                                g.give(0, [&] { return g.addNode("Div", {g.gradOutput(), g.input(0)}); });
                            }},
                       requireFloat, [](double x) { return std::log(x); }));
}

} // namespace

void addArithmetic(Registry& registry) {
    addBinaryArithmetic(registry);
    addUnaryArithmetic(registry);
    registry.add(average());
    registry.add(extreme({.type = "Max",
                          .traits = {.postOp = binaryPostOp(Operation::Maximum), .isShapeArithmetic = true},
                          .title = "Maximum",
                          .namePrefix = "maximum",
                          .aliases = {"CMaxTable"},
                          .help = "The largest of its inputs at each element"},
                         std::greater()));
    registry.add(extreme({.type = "Min",
                          .traits = {.postOp = binaryPostOp(Operation::Minimum), .isShapeArithmetic = true},
                          .title = "Minimum",
                          .namePrefix = "minimum",
                          .aliases = {"CMinTable"},
                          .help = "The smallest of its inputs at each element"},
                         std::less()));
}

} // namespace ty::ops
