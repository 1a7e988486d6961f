// Piecewise elementwise operators: Clip, PRelu, Abs and Sign.

#include "engine/ops/common/elementwise.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

namespace ty::ops {
namespace {

/// Before this opset, Clip's bounds were attributes.
constexpr int boundsAsInputsOpset = 11;

/// Reads Clip's bounds in each run.
template <class T>
class ClipBounds {
public:
    explicit ClipBounds(const NodeContext& context) {
        if (const auto* low = context.find<float>("min"))
            low_ = static_cast<T>(*low);
        if (const auto* high = context.find<float>("max"))
            high_ = static_cast<T>(*high);
    }

    template <class Buffers>
    std::pair<T, T> in(const Buffers& buffers) const {
        const T* low = buffers.template in<T>(1);
        const T* high = buffers.template in<T>(2);
        return {low ? *low : low_, high ? *high : high_};
    }

private:
    using Limits = std::numeric_limits<T>;
    T low_ = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    T high_ = Limits::has_infinity ? Limits::infinity() : Limits::max();
};

template <class T>
Kernel clipKernel(const NodeContext& context) {
    return [bounds = ClipBounds<T>(context),
            count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        std::transform(
            buffers.in<T>(0), buffers.in<T>(0) + count, buffers.out<T>(),
            [range = bounds.in(buffers)](T x) { return std::min(std::max(x, range.first), range.second); });
    };
}

/// Each element of gradOutput goes to the input that supplied the result: X, the lower bound or the upper
/// bound.
template <class T>
BackwardKernel clipBackward(const NodeContext& context) {
    return [bounds = ClipBounds<T>(context),
            count = elementCount(context.extents(0))](const BackwardBuffers& buffers) {
        const auto [low, high] = bounds.in(buffers);
        for (std::int64_t at = 0; at < count; ++at) {
            const T x = buffers.in<T>(0)[at];
            const int port = std::max(x, low) > high ? 2 : x < low ? 1 : 0;
            if (T* gradient = buffers.gradient<T>(port))
                gradient[port == 0 ? at : 0] += buffers.gradOutput<T>()[at];
        }
    };
}

/// One of Clip's bounds. Returns `unbounded` if it is absent, and nothing if it is computed at run time.
std::optional<float> constantBound(const NodeContext& context, int port, std::string_view attribute,
                                   float unbounded) {
    if (const auto* stated = context.find<float>(attribute))
        return *stated;
    if (!context.has(port))
        return unbounded;
    const Tensor* bound = context.constant(port);
    return bound ? std::optional(static_cast<float>(bound->at(0))) : std::nullopt;
}

std::optional<kernels::PostOp> clipPostOp(const NodeContext& context, int valuePort) {
    const std::optional<float> low = constantBound(context, 1, "min", -HUGE_VALF);
    const std::optional<float> high = constantBound(context, 2, "max", HUGE_VALF);
    if (valuePort == 0 && low && high && *low <= *high)
        return kernels::PostOp{Operation::Clamp, *low, *high};
    return std::nullopt;
}

Operator clip() {
    const auto bound = [](std::string name) {
        return portFrom(boundsAsInputsOpset, {std::move(name), PortKind::Operand});
    };
    const auto oldBound = [](std::string name, std::string label) {
        return AttributeSpec{.name = std::move(name),
                             .label = std::move(label),
                             .kind = AttributeKind::Real,
                             .opsets = {.last = boundsAsInputsOpset - 1},
                             .help = "No bound, if empty."};
    };
    return {
        .type = "Clip",
        .traits = {.isElementwise = true, .postOp = clipPostOp, .int8 = Int8Rule::MergesIntoQuantiser},
        .title = "Clip",
        .namePrefix = "clip",
        .category = Category::Activate,
        .aliases = {"clamp", "ReLU6", "Hardtanh"},
        .help = "Keeps each value between two bounds. Either may be left out.",
        .inputs = {{"X"}, bound("min"), bound("max")},
        .attributes = {oldBound("min", "Min"), oldBound("max", "Max")},
        .infer =
            [](const NodeContext& context) {
                (context.node().opset < boundsAsInputsOpset ? requireFloat : requireNumeric)(context);
                requireOneElementType(context);
                requireSingle(context, 1);
                requireSingle(context, 2);
                return Types{context.type(0)};
            },
        .kernel = forNumbers([]<class T>(T, const NodeContext& context) { return clipKernel<T>(context); }),
        .flops = oneFlopEach,
        .gradient =
            [](GradientBuilder& builder) {
                builder.giveByKernel(builder.wantedPorts(), {.inputs = {0, 1, 2}});
            },
        .backward =
            forFloats([]<class T>(T, const NodeContext& context) { return clipBackward<T>(context); }),
        .stepKind = "eltwise",
    };
}

Operator parametricRelu() {
    Operator definition = binary(
        {.type = "PRelu",
         .traits = {.postOp = fixedPostOp({Operation::ParametricRelu})},
         .title = "PReLU",
         .namePrefix = "prelu",
         .category = Category::Activate,
         .help = "Multiplies negative values by a learned slope, which broadcasts as in NumPy.",
         .parameters = [](const NodeContext& context) -> std::vector<ParameterSpec> {
             requireChannels(context, 0);
             Extents slopes(context.shape(0).size() - 1, 1);
             slopes[0] = fixedSize(context, 1, "channels");
             return {{1, slopes, 0.25}};
         },
         .gradient = [](GradientBuilder& builder) { builder.giveByKernel({0, 1}, {.inputs = {0, 1}}); },
         .backward =
             [](const NodeContext& context) {
                 return backwardOnFloats(
                     context.element(), [walk = broadcastWalk(context)](const FloatBackwardBuffers& buffers) {
                         std::int64_t next = 0;
                         walk.run([&](const auto& at) {
                             const double gradOutput = buffers.gradOutput()[next++];
                             const double x = buffers.in(0)[at[0]];
                             if (buffers.gradient(0))
                                 buffers.gradient(0).add(at[0], x > 0 ? gradOutput
                                                                      : gradOutput * buffers.in(1)[at[1]]);
                             if (buffers.gradient(1))
                                 buffers.gradient(1).add(at[1], gradOutput * std::min(x, 0.0));
                         });
                     });
             }},
        "", requireNumeric,
        []<class T>(T x, T slope) { return x > 0 ? x : static_cast<T>(wrapping(x) * wrapping(slope)); });
    definition.inputs = {{"X"}, parameterPort("slope")};
    definition.summary = nullptr;
    return definition;
}

} // namespace

void addPiecewise(Registry& registry) {
    registry.add(clip());
    registry.add(parametricRelu());
    registry.add(unary({.type = "Abs",
                        .traits = {.postOp = fixedPostOp({Operation::Abs})},
                        .title = "Absolute value",
                        .namePrefix = "abs",
                        .category = Category::Maths,
                        .help = "Each value without its sign.",
                        .gradient =
                            [](GradientBuilder& g) {
                                g.give(0, [&] {
                                    return g.addNode("Mul",
                                                     {g.gradOutput(), g.addNode("Sign", {g.input(0)})});
                                });
                            }},
                       requireNumeric, []<class T>(T x) { return x > 0 ? wrapping(x) : 0 - wrapping(x); }));
    registry.add(unary(
        {.type = "Sign",
         .title = "Sign",
         .namePrefix = "sign",
         .category = Category::Maths,
         .help = "-1, 0 or 1, as each value is negative, zero or positive. No gradient flows through it."},
        requireNumeric, []<class T>(T x) {
            return x > 0 ? T{1} : std::less<T>()(x, 0) ? static_cast<T>(-1) : x;
        }));
}

} // namespace ty::ops
