// Elementwise functions of one float. Each table row gives a function and its derivative.

#include "engine/ops/common/pointwise.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <cmath>
#include <numbers>

namespace ty::ops {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double square(double x) { return x * x; }
double whereInside(double x, double low, double high, double slope) {
    return x > low && x < high ? slope : 0;
}

constexpr double geluCubic = 0.044715;
constexpr double rootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

/// The standard normal CDF at x, or its tanh approximation.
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

std::optional<kernels::PostOp> geluPostOp(const NodeContext& context, int /*valuePort*/) {
    return kernels::PostOp{context.get<std::string>("approximate") == "tanh" ? Operation::GeluByTanh
                                                                             : Operation::Gelu};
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
         [](double x, K) { return sigmoid(x) * sigmoid(-x); },
         {}, {.postOp = vectorisedAs(Operation::Sigmoid), .keepsRanking = true}},
        {"Tanh", "Tanh", {}, "Squashes each value into -1 to 1.",
         [](double x, K) { return std::tanh(x); },
         [](double x, K) { return 1 / square(std::cosh(x)); },
         {}, {.postOp = vectorisedAs(Operation::Tanh)}},
        {"Gelu", "GELU", {}, "Each value times the share of a normal distribution below it.",
         [](double x, K k) { return x * geluGate(x, k); },
         geluSlope,
         {choiceAttribute("approximate", "Approximate", {"none", "tanh"}, "GPT-2 uses tanh.")},
         {.postOp = geluPostOp}},
        {"LeakyRelu", "Leaky ReLU", {}, "Scales negative values down.",
         [](double x, K k) { return x < 0 ? k.a * x : x; },
         [](double x, K k) { return x > 0 ? 1 : k.a; },
         {alpha(0.01F, "The slope below zero.")},
         {.postOp = vectorisedAs(Operation::LeakyRelu)}},
        {"Elu", "ELU", {}, "Replaces negative x with alpha × (exp(x) − 1).",
         [](double x, K k) { return x < 0 ? k.a * std::expm1(x) : x; },
         [](double x, K k) { return x > 0 ? 1 : k.a * std::exp(x); },
         {alpha(1, "How far below zero it can go.")},
         {.postOp = vectorisedAs(Operation::Elu)}},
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
         {alpha(0.2F, "The slope."), realAttribute("beta", "Beta", 0.5F, "The value at zero.")},
         {.postOp = vectorisedAs(Operation::HardSigmoid)}},
        {"HardSwish", "Hard swish", {}, "x times x / 6 + 0.5, the latter kept within 0 to 1.",
         [](double x, K) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); },
         [](double x, K) { return x >= 3 ? 1 : whereInside(x, -3, 3, x / 3 + 0.5); },
         {}, {.postOp = vectorisedAs(Operation::HardSwish)}},
        {"Softplus", "Softplus", {}, "A smooth ReLU: log(1 + exp(x)).",
         [](double x, K) { return softplus(x); },
         [](double x, K) { return sigmoid(x); }},
        {"Softsign", "Softsign", {}, "x / (1 + |x|).",
         [](double x, K) { return x / (1 + std::abs(x)); },
         [](double x, K) { return 1 / square(1 + std::abs(x)); }},
        {"Mish", "Mish", {}, "x × tanh(softplus(x)).",
         [](double x, K) { return x * std::tanh(softplus(x)); },
         [](double x, K) { return std::tanh(softplus(x)) + x * sigmoid(x) / square(std::cosh(softplus(x))); },
         {}, {.postOp = vectorisedAs(Operation::Mish)}},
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
         [](double x, K) { return std::sqrt(x); }, [](double x, K) { return 0.5 / std::sqrt(x); },
         {}, {.postOp = vectorisedAs(Operation::Sqrt)}},
        {"Erf", "Error function", {}, "The error function of each value.",
         [](double x, K) { return std::erf(x); },
         [](double x, K) { return 2 * std::numbers::inv_sqrtpi * std::exp(-x * x); }},
        {"Floor", "Floor", {}, "Rounds down. No gradient flows through it.",
         [](double x, K) { return std::floor(x); },
         nullptr, {}, {.isShapeArithmetic = true}},
        {"Ceil", "Ceiling", {}, "Rounds up. No gradient flows through it.",
         [](double x, K) { return std::ceil(x); },
         nullptr, {}, {.isShapeArithmetic = true}},
        {"Sin", "Sine", {}, "The sine of each value, in radians.",
         [](double x, K) { return std::sin(x); }, [](double x, K) { return std::cos(x); },
         {}, {.postOp = vectorisedAs(Operation::Sine)}},
        {"Cos", "Cosine", {}, "The cosine of each value, in radians.",
         [](double x, K) { return std::cos(x); }, [](double x, K) { return -std::sin(x); },
         {}, {.postOp = vectorisedAs(Operation::Cosine)}},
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

/// Functions that passes substitute for several nodes. That happens after the backward pass is built, so they
/// need no derivative.
std::vector<FunctionRow> internalRows() {
    using K = Coefficients;
    return {
        {"ScaledSilu", "SiLU", {}, "x × sigmoid(alpha × x).",
         [](double x, K k) { return x * sigmoid(k.a * x); }, nullptr, {alpha(1, "")},
         {.postOp = vectorisedAs(Operation::Swish)}, ownDomain},
        {"NanToZero", "NaN to zero", {}, "Replaces NaN with zero.",
         [](double x, K) { return std::isnan(x) ? 0 : x; },
         nullptr, {}, {.postOp = vectorisedAs(Operation::NanToZero)}, ownDomain},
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
        definition.isInternal = true;
        registry.add(std::move(definition));
    }
}

} // namespace ty::ops
