#include "engine/core/dim.h"

#include "engine/core/text.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <mutex>
#include <numeric>
#include <ranges>

namespace ty {
namespace {

/// A product of sizes that are not sums, in ascending order. The empty product is 1.
using Factors = std::vector<Dim>;

/// The coefficient of each product. None is zero.
using Terms = std::map<Factors, std::int64_t>;

/// A longer expression helps no reader, and a deep network would make it grow without end.
constexpr std::size_t longestSizeText = 160;

} // namespace

struct SizeExpression {
    enum class Kind : std::uint8_t { Symbol, Sum, Quotient, Minimum, Maximum };

    Kind kind = Kind::Symbol;
    std::string name;
    Terms terms;
    std::array<Dim, 2> operands;

    auto operator<=>(const SizeExpression&) const = default;

    static const SizeExpression* of(const Dim& dim) { return dim.expression_; }
    static const SizeExpression* of(const Dim& dim, Kind wanted) {
        return dim.expression_ && dim.expression_->kind == wanted ? dim.expression_ : nullptr;
    }

    std::string text() const;

    /// The one Dim for this expression.
    Dim interned() const {
        static std::mutex mutex;
        static std::map<SizeExpression, bool> isReadable;
        const std::scoped_lock lock(mutex);
        const auto [entry, isNew] = isReadable.try_emplace(*this);
        if (isNew)
            entry->second = kind == Kind::Symbol || text().size() <= longestSizeText;
        Dim dim;
        dim.expression_ = entry->second ? &entry->first : nullptr;
        return dim;
    }
};

namespace {

using ExpressionKind = SizeExpression::Kind;

/// The size must be exact.
Terms termsOf(const Dim& dim) {
    if (dim.isKnown())
        return dim.size() == 0 ? Terms() : Terms{{{}, dim.size()}};
    const SizeExpression* sum = SizeExpression::of(dim, ExpressionKind::Sum);
    return sum ? sum->terms : Terms{{{dim}, 1}};
}

Dim sumOf(Terms terms) {
    std::erase_if(terms, [](const auto& term) { return term.second == 0; });
    if (terms.empty())
        return 0;
    const auto& [factors, coefficient] = *terms.begin();
    if (terms.size() == 1 && factors.empty() && coefficient > 0)
        return coefficient;
    if (terms.size() == 1 && factors.size() == 1 && coefficient == 1)
        return factors[0];
    return SizeExpression{.kind = ExpressionKind::Sum, .terms = std::move(terms)}.interned();
}

std::int64_t roundedDownQuotient(std::int64_t dividend, std::int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

/// `rest` has no term that `divisor` divides, and `constant` is from 0 to below `divisor`.
Dim quotientOf(Terms rest, std::int64_t constant, std::int64_t divisor) {
    if (rest.empty())
        return 0;
    std::int64_t common = divisor;
    for (const std::int64_t coefficient : rest | std::views::values)
        common = std::gcd(common, coefficient);
    for (std::int64_t& coefficient : rest | std::views::values)
        coefficient /= common;
    const Dim variable = sumOf(std::move(rest));
    // Halving twice is one division by four, which keeps a deep network's sizes short.
    if (const SizeExpression* inner = SizeExpression::of(variable, ExpressionKind::Quotient)) {
        const auto& [dividend, innerDivisor] = inner->operands;
        return floorDivide(dividend + innerDivisor * (constant / common), innerDivisor * (divisor / common));
    }
    const Dim dividend = variable + constant / common;
    return dividend.isExact()
               ? SizeExpression{.kind = ExpressionKind::Quotient, .operands = {dividend, divisor / common}}
                     .interned()
               : Dim();
}

/// Empty unless every term has all of `divisor`'s factors.
std::optional<Terms> withoutFactors(const Terms& terms, const Factors& divisor) {
    Terms reduced;
    for (const auto& [factors, coefficient] : terms) {
        if (!std::ranges::includes(factors, divisor))
            return std::nullopt;
        Factors left;
        std::ranges::set_difference(factors, divisor, std::back_inserter(left));
        reduced[left] = coefficient;
    }
    return reduced;
}

Dim extremeOf(ExpressionKind kind, const Dim& a, const Dim& b) {
    const bool wantsLeast = kind == ExpressionKind::Minimum;
    if (!a.isExact() || !b.isExact())
        return {};
    if ((b - a).isNeverNegative())
        return wantsLeast ? a : b;
    if ((a - b).isNeverNegative())
        return wantsLeast ? b : a;
    for (const auto& [outer, operand] : {std::pair{a, b}, {b, a}}) {
        const SizeExpression* same = SizeExpression::of(outer, kind);
        if (same && std::ranges::count(same->operands, operand) > 0)
            return outer;
    }
    return SizeExpression{.kind = kind, .operands = {std::min(a, b), std::max(a, b)}}.interned();
}

std::string bracketedIfNeeded(const Dim& dim, std::string_view operators) {
    const std::string text = toString(dim);
    const bool isCall =
        SizeExpression::of(dim, ExpressionKind::Minimum) || SizeExpression::of(dim, ExpressionKind::Maximum);
    return isCall || text.find_first_of(operators) == std::string::npos ? text : "(" + text + ")";
}

std::string textOfSum(const Terms& terms) {
    // Sorting by text makes the order independent of when each symbol was first met.
    std::vector<std::tuple<bool, bool, std::string>> parts;
    for (const auto& [factors, coefficient] : terms) {
        const std::string magnitude = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
        const bool standsAlone = factors.size() == 1 && magnitude == "1";
        Texts words;
        for (const Dim& factor : factors)
            words.push_back(standsAlone && !factor.isSymbol() ? toString(factor)
                                                              : bracketedIfNeeded(factor, "+-/"));
        std::ranges::sort(words);
        if (magnitude != "1" || factors.empty())
            words.insert(words.begin(), magnitude);
        parts.emplace_back(coefficient < 0, factors.empty(), join(words, "*"));
    }
    std::ranges::sort(parts);
    std::string text;
    for (const auto& [isNegative, isNumber, product] : parts)
        text += (text.empty() ? (isNegative ? "-" : "") : (isNegative ? " - " : " + ")) + product;
    return text;
}

} // namespace

std::string SizeExpression::text() const {
    switch (kind) {
    case Kind::Symbol: return name;
    case Kind::Sum: return textOfSum(terms);
    case Kind::Quotient: return bracketedIfNeeded(operands[0], "+-") + "//" + toString(operands[1]);
    default: break;
    }
    // A number comes last, as people write it.
    Texts texts{toString(operands[0]), toString(operands[1])};
    if (operands[0].number() || (!operands[1].number() && texts[1] < texts[0]))
        std::swap(texts[0], texts[1]);
    return std::format("{}({}, {})", kind == Kind::Minimum ? "min" : "max", texts[0], texts[1]);
}

Dim Dim::named(std::string symbol) {
    // Exporters write these for a size that has no name, so two of them need not be equal.
    constexpr std::array<std::string_view, 5> placeholders{"", "?", "*", "-1", "None"};
    return std::ranges::count(placeholders, symbol) > 0
               ? Dim()
               : SizeExpression{.name = std::move(symbol)}.interned();
}

Dim Dim::ofNumber(std::int64_t number) { return number >= 0 ? number : sumOf({{{}, number}}); }

std::optional<std::int64_t> Dim::number() const {
    if (isKnown())
        return size_;
    const SizeExpression* sum = SizeExpression::of(*this, ExpressionKind::Sum);
    return sum && sum->terms.size() == 1 && sum->terms.begin()->first.empty()
               ? std::optional(sum->terms.begin()->second)
               : std::nullopt;
}

const std::string& Dim::symbol() const {
    static const std::string none;
    return expression_ ? expression_->name : none;
}

bool Dim::isNeverNegative() const {
    if (!expression_)
        return isKnown();
    switch (expression_->kind) {
    case ExpressionKind::Symbol: return true;
    case ExpressionKind::Sum:
        return std::ranges::all_of(expression_->terms, [](const auto& term) {
            return term.second > 0 && std::ranges::all_of(term.first, &Dim::isNeverNegative);
        });
    case ExpressionKind::Maximum: return std::ranges::any_of(expression_->operands, &Dim::isNeverNegative);
    default: return std::ranges::all_of(expression_->operands, &Dim::isNeverNegative);
    }
}

Dim operator+(const Dim& a, const Dim& b) {
    if (!a.isExact() || !b.isExact())
        return {};
    if (std::int64_t sum = 0; a.isKnown() && b.isKnown())
        return __builtin_add_overflow(a.size(), b.size(), &sum) ? Dim() : sum;
    if (a == Dim(0) || b == Dim(0))
        return a == Dim(0) ? b : a;
    Terms terms = termsOf(a);
    for (const auto& [factors, coefficient] : termsOf(b)) {
        if (std::int64_t& total = terms[factors]; __builtin_add_overflow(total, coefficient, &total))
            return {};
    }
    return sumOf(std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) {
    return a.isKnown() && b.isKnown() ? Dim::ofNumber(a.size() - b.size()) : a + b * Dim::ofNumber(-1);
}

Dim operator*(const Dim& a, const Dim& b) {
    if (a == Dim(0) || b == Dim(0))
        return 0;
    if (!a.isExact() || !b.isExact())
        return {};
    if (std::int64_t product = 0; a.isKnown() && b.isKnown())
        return __builtin_mul_overflow(a.size(), b.size(), &product) ? Dim() : product;
    if (a == Dim(1) || b == Dim(1))
        return a == Dim(1) ? b : a;
    Terms terms;
    for (const auto& [leftFactors, left] : termsOf(a)) {
        for (const auto& [rightFactors, right] : termsOf(b)) {
            Factors factors;
            std::ranges::merge(leftFactors, rightFactors, std::back_inserter(factors));
            std::int64_t product = 0;
            if (std::int64_t& total = terms[factors]; __builtin_mul_overflow(left, right, &product) ||
                                                      __builtin_add_overflow(total, product, &total))
                return {};
        }
    }
    return sumOf(std::move(terms));
}

Dim floorDivide(const Dim& dividend, const Dim& divisor) {
    const Terms below = dividend.isExact() && divisor.isExact() ? termsOf(divisor) : Terms();
    if (below.size() != 1 || below.begin()->second < 0)
        return {};
    const auto& [sharedFactors, number] = *below.begin();
    const std::optional<Terms> above = withoutFactors(termsOf(dividend), sharedFactors);
    if (!above || std::ranges::count(*above | std::views::values, INT64_MIN) > 0)
        return {};
    Terms whole;
    Terms rest;
    std::int64_t remainder = 0;
    for (const auto& [factors, coefficient] : *above) {
        if (factors.empty()) {
            whole[factors] = roundedDownQuotient(coefficient, number);
            remainder = coefficient % number + (coefficient % number < 0 ? number : 0);
        } else if (coefficient % number == 0) {
            whole[factors] = coefficient / number;
        } else {
            rest[factors] = coefficient;
        }
    }
    return sumOf(std::move(whole)) + quotientOf(std::move(rest), remainder, number);
}

Dim minimum(const Dim& a, const Dim& b) { return extremeOf(ExpressionKind::Minimum, a, b); }

Dim maximum(const Dim& a, const Dim& b) { return extremeOf(ExpressionKind::Maximum, a, b); }

std::optional<std::int64_t> limitOn(const Dim& capped, const Dim& size) {
    const SizeExpression* least = SizeExpression::of(capped, ExpressionKind::Minimum);
    if (!least || std::ranges::count(least->operands, size) == 0)
        return std::nullopt;
    return least->operands[least->operands[0] == size ? 1 : 0].number();
}

std::set<Dim> symbolsIn(const Dim& dim) {
    const SizeExpression* expression = SizeExpression::of(dim);
    if (!expression || expression->kind == ExpressionKind::Symbol)
        return expression ? std::set{dim} : std::set<Dim>();
    std::set<Dim> symbols;
    for (const Dim& operand : expression->operands)
        symbols.merge(symbolsIn(operand));
    for (const Factors& factors : expression->terms | std::views::keys) {
        for (const Dim& factor : factors)
            symbols.merge(symbolsIn(factor));
    }
    return symbols;
}

std::string toString(const Dim& dim) {
    if (dim.isKnown())
        return std::to_string(dim.size());
    return dim.isExact() ? SizeExpression::of(dim)->text() : "?";
}

std::optional<std::int64_t> SymbolValues::evaluate(const Dim& dim) {
    if (dim.isKnown())
        return dim.size();
    if (const auto found = std::ranges::find(values_, dim, &std::pair<Dim, std::int64_t>::first);
        found != values_.end())
        return found->second;
    const SizeExpression* expression = SizeExpression::of(dim);
    if (!expression || expression->kind == ExpressionKind::Symbol)
        return std::nullopt;
    std::int64_t value = 0;
    for (const auto& [factors, coefficient] : expression->terms) {
        std::int64_t product = coefficient;
        for (const Dim& factor : factors) {
            if (const auto part = evaluate(factor); !part || __builtin_mul_overflow(product, *part, &product))
                return std::nullopt;
        }
        if (__builtin_add_overflow(value, product, &value))
            return std::nullopt;
    }
    if (expression->kind != ExpressionKind::Sum) {
        const std::optional<std::int64_t> a = evaluate(expression->operands[0]);
        const std::optional<std::int64_t> b = evaluate(expression->operands[1]);
        if (!a || !b)
            return std::nullopt;
        value = expression->kind == ExpressionKind::Quotient  ? roundedDownQuotient(*a, *b)
                : expression->kind == ExpressionKind::Minimum ? std::min(*a, *b)
                                                              : std::max(*a, *b);
    }
    set(dim, value);
    return value;
}

} // namespace ty
