// Before: y = Mul(Mul(x, Add(Erf(Div(x, √2)), 1)), 0.5)      After: y = Gelu(x)
//
// Exporters order and bracket these operations in many ways. So the arithmetic before and after the nonlinear
// node, here the Erf, is expanded into polynomials, and those are compared.

#include "engine/passes/passes.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ty {
namespace {

/// Coefficients, by the power of x and the power of the nonlinear node's result.
using Polynomial = std::map<std::pair<int, int>, double>;

constexpr int mostArithmeticNodes = 6;

Polynomial operator*(const Polynomial& left, const Polynomial& right) {
    Polynomial product;
    for (const auto& [first, a] : left) {
        for (const auto& [second, b] : right)
            product[{first.first + second.first, first.second + second.second}] += a * b;
    }
    return product;
}

/// Compares the coefficients within the precision of f32.
bool isSame(const Polynomial& left, const Polynomial& right) {
    return std::ranges::equal(left, right, [](const auto& a, const auto& b) {
        return a.first == b.first && std::abs(a.second - b.second) <= 1e-6 * std::abs(b.second);
    });
}

/// Expands the arithmetic that leads to a node into a polynomial in x and the nonlinear node's result.
class Expansion {
public:
    Expansion(const Rewriter& rewriter, Value x, NodeId nonlinear)
        : rewriter_(rewriter), x_(x), nonlinear_(nonlinear) {}

    const std::set<NodeId>& nodes() const { return nodes_; }

    /// Empty if anything else is involved.
    Polynomial ofInput(const Node& node, int port, int depth = 0) {
        if (const std::optional<double> number = rewriter_.boundNumber(node, port))
            return {{{0, 0}, *number}};
        if (node.source(port) == Source(x_))
            return {{{1, 0}, 1}};
        const Node* producer = rewriter_.producerOf(node, port, givesF32());
        if (!producer || depth > mostArithmeticNodes)
            return {};
        nodes_.insert(producer->id);
        return producer->id == nonlinear_ ? Polynomial{{{0, 1}, 1}} : of(*producer, depth + 1);
    }

    Polynomial of(const Node& node, int depth = 0) {
        if (!node.is("Add") && !node.is("Mul") && !node.is("Div") && !node.is("Pow"))
            return {};
        Polynomial left = ofInput(node, 0, depth);
        const std::optional<double> number = rewriter_.boundNumber(node, 1);
        if (node.is("Div"))
            return number ? left * Polynomial{{{0, 0}, 1 / *number}} : Polynomial();
        if (node.is("Pow"))
            return number == 3 ? left * left * left : number == 2 ? left * left : Polynomial();
        const Polynomial right = left.empty() ? left : ofInput(node, 1, depth);
        if (node.is("Mul") || right.empty())
            return left * right;
        for (const auto& [powers, coefficient] : right)
            left[powers] += coefficient;
        return left;
    }

private:
    const Rewriter& rewriter_;
    Value x_;
    NodeId nonlinear_;
    std::set<NodeId> nodes_;
};

struct Activation {
    std::string_view op;
    Attributes attributes;
};

std::optional<Activation> activationOf(const NodeContext& nonlinear, const Polynomial& before,
                                       const Polynomial& after) {
    const Node& node = nonlinear.node();
    const auto isGated = [&](double scale) { return isSame(after, {{{1, 1}, scale}}); };
    const bool isHalfGated = isSame(after, {{{1, 0}, 0.5}, {{1, 1}, 0.5}});
    if (node.is("Erf") && isHalfGated && isSame(before, {{{1, 0}, 1 / std::numbers::sqrt2}}))
        return Activation{"Gelu"};
    constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    if (node.is("Tanh") && isHalfGated && isSame(before, {{{1, 0}, slope}, {{3, 0}, 0.044715 * slope}}))
        return Activation{"Gelu", {{"approximate", "tanh"}}};
    if (node.is("Sigmoid") && isGated(1) && before.size() == 1 && before.contains({1, 0}))
        return Activation{own::scaledSilu.type, {{"alpha", static_cast<float>(before.begin()->second)}}};
    if (node.is("HardSigmoid") && isGated(1) && isSame(before, {{{1, 0}, 1}}) &&
        nonlinear.real("beta") == 0.5F && std::abs(nonlinear.real("alpha") * 6 - 1) <= 1e-6)
        return Activation{"HardSwish"};
    const auto hasBound = [&](int port, double bound) {
        return nonlinear.constant(port) && nonlinear.constant(port)->at(0) == bound;
    };
    if (node.is("Clip") && isGated(1.0 / 6) && isSame(before, {{{0, 0}, 3}, {{1, 0}, 1}}) &&
        node.wiredPorts() == std::vector{0} && hasBound(1, 0) && hasBound(2, 6))
        return Activation{"HardSwish"};
    return std::nullopt;
}

bool replaceAround(Rewriter& rewriter, const Node& nonlinear, Value x) {
    const Node* root = &nonlinear;
    for (int distance = 0; distance < 3 && (root = rewriter.onlyReaderOf(*root, givesF32())); ++distance) {
        Expansion expansion(rewriter, x, nonlinear.id);
        const Polynomial before = expansion.ofInput(nonlinear, 0);
        const std::optional<Activation> activation =
            activationOf(rewriter.contextOf(nonlinear), before, expansion.of(*root));
        if (!activation)
            continue;
        if (rewriter.typeOf(x) != rewriter.typeOf({root->id, 0}) ||
            !rewriter.canAbsorb(*root, expansion.nodes()))
            return false;
        rewriter.replace(
            *root, rewriter.builderFor(*root).add("activation", activation->op, {x}, activation->attributes),
            expansion.nodes());
        return true;
    }
    return false;
}

} // namespace

void recogniseActivations(Rewriter& rewriter, const Node& nonlinear) {
    constexpr std::array<OperatorName, 5> nonlinearOps{"Erf", "Tanh", "Sigmoid", "HardSigmoid", "Clip"};
    if (std::ranges::count(nonlinearOps, nonlinear.operatorName()) == 0)
        return;
    // Every path back from the nonlinear node leads to x, so it is enough to follow the first wire.
    const Node* node = rewriter.match(nonlinear, givesF32());
    for (int distance = 0; node && distance < mostArithmeticNodes && !node->wires().empty(); ++distance) {
        const Value x = node->wires().front();
        node = replaceAround(rewriter, nonlinear, x) ? nullptr : rewriter.producerOf(x, givesF32());
    }
}

} // namespace ty
