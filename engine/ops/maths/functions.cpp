// Functions of one float. Each is a row: its value and its slope.

#include "engine/core/text.h"
#include "engine/ops/elementwise.h"
#include "engine/ops/families.h"
#include "engine/ops/floats.h"
#include "engine/ops/settings.h"

#include <cmath>
#include <numbers>

namespace ty::ops {
namespace {

/// A node's attributes, in the order of its row.
struct Coefficients {
    double a = 0;
    double b = 0;
};

using Curve = double (*)(double x, Coefficients k);

struct FunctionRow {
    std::string type;
    std::string title;
    Texts aliases;
    std::string help;
    Curve value = nullptr;
    Curve slope = nullptr; ///< Null where it is zero.
    std::vector<AttributeSpec> attributes;
};

Coefficients coefficientsOf(const NodeContext& context) {
    std::array<double, 2> values{};
    for (std::size_t at = 0; const AttributeSpec& spec : context.definition().attributes) {
        // Of two choices, the second is 1.
        values.at(at++) = spec.choices.empty() ? context.real(spec.name)
                          : Attribute(context.get<std::string>(spec.name)) == spec.fallback ? 0
                                                                                            : 1;
    }
    return {values[0], values[1]};
}

Operator pointwise(const FunctionRow& row, Category category) {
    Operator definition{
        .type = row.type,
        .title = row.title,
        .namePrefix = lowerCase(row.type),
        .category = category,
        .aliases = row.aliases,
        .help = row.help,
        .inputs = {{"X"}},
        .attributes = row.attributes,
        .infer = sameFloats,
        .kernel =
            [value = row.value](const NodeContext& context) {
                return onFloats(context.element(),
                                [value, k = coefficientsOf(context),
                                 count = elementCount(context.extents(0))](const FloatBuffers& buffers) {
                                    const FloatReader x = buffers.in(0);
                                    const FloatWriter y = buffers.out();
#pragma omp parallel for if (count > leastParallelElements)
                                    for (std::int64_t at = 0; at < count; ++at)
                                        y.set(at, value(x[at], k));
                                });
            },
        .flops = oneFlopEach,
        .stepKind = "eltwise",
    };
    if (!row.slope)
        return definition;
    definition.gradient = byKernel({.inputs = {0}});
    definition.backward = [slope = row.slope](const NodeContext& context) {
        return backwardOnFloats(
            context.element(), [slope, k = coefficientsOf(context), count = elementCount(context.extents(0))](
                                   const FloatBackwardBuffers& buffers) {
                for (std::int64_t at = 0; at < count; ++at)
                    buffers.gradient().set(at, buffers.delta()[at] * slope(buffers.in(0)[at], k));
            });
    };
    return definition;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double square(double x) { return x * x; }
double whereInside(double x, double low, double high, double slope) {
    return x > low && x < high ? slope : 0;
}

constexpr double geluCubic = 0.044715;
constexpr double rootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

/// The share of a normal distribution below x, or its approximation by tanh.
double geluGate(double x, Coefficients k) {
    return k.a == 0 ? std::erfc(-x / std::numbers::sqrt2) / 2
                    : sigmoid(2 * rootOfTwoOverPi * (x + geluCubic * x * x * x));
}

double geluSlope(double x, Coefficients k) {
    const double gate = geluGate(x, k);
    return gate +
           x * rootOfTwoOverPi *
               (k.a == 0 ? std::exp(-x * x / 2) / 2 : 2 * gate * (1 - gate) * (1 + 3 * geluCubic * x * x));
}

AttributeSpec alpha(float fallback, std::string help) {
    return realAttribute("alpha", "Alpha", fallback, std::move(help));
}

// clang-format off
std::vector<FunctionRow> activationRows() {
    using K = Coefficients;
    return {
        {"Sigmoid", "Sigmoid", {"logistic"}, "Squashes each value into 0 to 1.",
         [](double x, K) { return sigmoid(x); },
         [](double x, K) { return sigmoid(x) * sigmoid(-x); }},
        {"Tanh", "Tanh", {}, "Squashes each value into -1 to 1.",
         [](double x, K) { return std::tanh(x); },
         [](double x, K) { return 1 / square(std::cosh(x)); }},
        {"Gelu", "GELU", {}, "Each value times the share of a normal distribution below it.",
         [](double x, K k) { return x * geluGate(x, k); },
         geluSlope,
         {choiceAttribute("approximate", "Approximate", {"none", "tanh"}, "GPT-2 uses tanh.")}},
        {"LeakyRelu", "Leaky ReLU", {}, "Scales negative values down.",
         [](double x, K k) { return x < 0 ? k.a * x : x; },
         [](double x, K k) { return x > 0 ? 1 : k.a; },
         {alpha(0.01F, "The slope below zero.")}},
        {"Elu", "ELU", {}, "Replaces negative x with alpha × (exp(x) − 1).",
         [](double x, K k) { return x < 0 ? k.a * std::expm1(x) : x; },
         [](double x, K k) { return x > 0 ? 1 : k.a * std::exp(x); },
         {alpha(1, "How far below zero it can go.")}},
        {"Selu", "SELU", {}, "An ELU times gamma, which keeps the mean and variance of its input.",
         [](double x, K k) { return k.b * (x < 0 ? k.a * std::expm1(x) : x); },
         [](double x, K k) { return k.b * (x > 0 ? 1 : k.a * std::exp(x)); },
         {alpha(1.6732632F, "As in ELU."), realAttribute("gamma", "Gamma", 1.050701F, "Scales the result.")}},
        {"Celu", "CELU", {}, "Replaces negative x with alpha × (exp(x / alpha) − 1).",
         [](double x, K k) { return x < 0 ? k.a * std::expm1(x / k.a) : x; },
         [](double x, K k) { return x > 0 ? 1 : std::exp(x / k.a); },
         {alpha(1, "How far below zero it can go.")}},
        {"HardSigmoid", "Hard sigmoid", {}, "alpha × x + beta, kept within 0 to 1.",
         [](double x, K k) { return std::clamp(k.a * x + k.b, 0.0, 1.0); },
         [](double x, K k) { return whereInside(k.a * x + k.b, 0, 1, k.a); },
         {alpha(0.2F, "The slope."), realAttribute("beta", "Beta", 0.5F, "The value at zero.")}},
        {"HardSwish", "Hard swish", {}, "x times x / 6 + 0.5, the latter kept within 0 to 1.",
         [](double x, K) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); },
         [](double x, K) { return x >= 3 ? 1 : whereInside(x, -3, 3, x / 3 + 0.5); }},
        {"Softplus", "Softplus", {}, "A smooth ReLU: log(1 + exp(x)).",
         [](double x, K) { return softplus(x); },
         [](double x, K) { return sigmoid(x); }},
        {"Softsign", "Softsign", {}, "x / (1 + |x|).",
         [](double x, K) { return x / (1 + std::abs(x)); },
         [](double x, K) { return 1 / square(1 + std::abs(x)); }},
        {"Mish", "Mish", {}, "x × tanh(softplus(x)).",
         [](double x, K) { return x * std::tanh(softplus(x)); },
         [](double x, K) { return std::tanh(softplus(x)) + x * sigmoid(x) / square(std::cosh(softplus(x))); }},
        {"ThresholdedRelu", "Thresholded ReLU", {}, "Keeps the values above alpha, and zeroes the rest.",
         [](double x, K k) { return x > k.a ? x : 0; },
         [](double x, K k) { return x > k.a ? 1.0 : 0; },
         {alpha(1, "The threshold.")}},
        {"Shrink", "Shrink", {"Softshrink", "Hardshrink"}, "Zeroes small values, and moves the rest towards zero.",
         [](double x, K k) { return std::abs(x) > k.a ? x - std::copysign(1, x) * k.b : 0; },
         [](double x, K k) { return std::abs(x) > k.a ? 1.0 : 0; },
         {realAttribute("lambd", "Lambda", 0.5F, "What counts as small."),
          realAttribute("bias", "Bias", 0, "How far the rest move.")}},
    };
}

std::vector<FunctionRow> mathsRows() {
    using K = Coefficients;
    return {
        {"Sqrt", "Square root", {}, "The square root of each value.",
         [](double x, K) { return std::sqrt(x); }, [](double x, K) { return 0.5 / std::sqrt(x); }},
        {"Erf", "Error function", {}, "The error function of each value.",
         [](double x, K) { return std::erf(x); },
         [](double x, K) { return 2 * std::numbers::inv_sqrtpi * std::exp(-x * x); }},
        {"Floor", "Floor", {}, "Rounds down. No gradient flows through it.",
         [](double x, K) { return std::floor(x); }},
        {"Ceil", "Ceiling", {}, "Rounds up. No gradient flows through it.",
         [](double x, K) { return std::ceil(x); }},
        {"Sin", "Sine", {}, "The sine of each value, in radians.",
         [](double x, K) { return std::sin(x); }, [](double x, K) { return std::cos(x); }},
        {"Cos", "Cosine", {}, "The cosine of each value, in radians.",
         [](double x, K) { return std::cos(x); }, [](double x, K) { return -std::sin(x); }},
        {"Tan", "Tangent", {}, "The tangent of each value, in radians.",
         [](double x, K) { return std::tan(x); }, [](double x, K) { return 1 / square(std::cos(x)); }},
        {"Asin", "Arc sine", {}, "The inverse of the sine.",
         [](double x, K) { return std::asin(x); }, [](double x, K) { return 1 / std::sqrt(1 - x * x); }},
        {"Acos", "Arc cosine", {}, "The inverse of the cosine.",
         [](double x, K) { return std::acos(x); }, [](double x, K) { return -1 / std::sqrt(1 - x * x); }},
        {"Atan", "Arc tangent", {}, "The inverse of the tangent.",
         [](double x, K) { return std::atan(x); }, [](double x, K) { return 1 / (1 + x * x); }},
        {"Sinh", "Sinh", {}, "The hyperbolic sine.",
         [](double x, K) { return std::sinh(x); }, [](double x, K) { return std::cosh(x); }},
        {"Cosh", "Cosh", {}, "The hyperbolic cosine.",
         [](double x, K) { return std::cosh(x); }, [](double x, K) { return std::sinh(x); }},
        {"Asinh", "Asinh", {}, "The inverse of the hyperbolic sine.",
         [](double x, K) { return std::asinh(x); }, [](double x, K) { return 1 / std::sqrt(x * x + 1); }},
        {"Acosh", "Acosh", {}, "The inverse of the hyperbolic cosine.",
         [](double x, K) { return std::acosh(x); }, [](double x, K) { return 1 / std::sqrt(x * x - 1); }},
        {"Atanh", "Atanh", {}, "The inverse of the hyperbolic tangent.",
         [](double x, K) { return std::atanh(x); }, [](double x, K) { return 1 / (1 - x * x); }},
    };
}

/// What passes put in place of several nodes, once any backward pass has been added.
std::vector<FunctionRow> internalRows() {
    using K = Coefficients;
    return {
        {"ScaledSilu", "SiLU", {}, "x × sigmoid(alpha × x).",
         [](double x, K k) { return x * sigmoid(k.a * x); }, nullptr, {alpha(1, "")}},
        {"NanToZero", "NaN to zero", {}, "Replaces NaN with zero.",
         [](double x, K) { return std::isnan(x) ? 0 : x; }},
    };
}
// clang-format on

} // namespace

void addFunctions(Registry& registry) {
    for (const FunctionRow& row : activationRows())
        registry.add(pointwise(row, Category::Activate));
    for (const FunctionRow& row : mathsRows())
        registry.add(pointwise(row, Category::Maths));
    for (const FunctionRow& row : internalRows()) {
        Operator definition = pointwise(row, Category::Maths);
        definition.domain = ownDomain;
        definition.isInternal = true;
        registry.add(std::move(definition));
    }
}

} // namespace ty::ops
