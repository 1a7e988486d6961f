#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace ty {

struct SizeExpression;

/// One dimension before a run: a number, a symbol such as N, an expression such as P + T, or unknown.
/// Expressions are kept in a normal form, so equal ones usually compare equal. Arithmetic on an unknown size,
/// or that would overflow or grow too long to read, gives an unknown size.
class Dim {
public:
    Dim() = default;
    Dim(std::int64_t size) : size_(size) {} // NOLINT(google-explicit-constructor): a number is a dimension
    static Dim named(std::string symbol);

    /// Any whole number. A negative one is no axis's size, but shape arithmetic has them, as in Reshape's -1.
    static Dim ofNumber(std::int64_t number);

    bool isKnown() const { return size_ >= 0; }
    /// Whether it follows from the symbols alone. Two sizes that are not exact may differ, yet compare equal.
    bool isExact() const { return isKnown() || expression_ != nullptr; }
    bool isSymbol() const { return !symbol().empty(); }
    std::int64_t size() const { return size_; }
    /// Like size(), but includes negative numbers.
    std::optional<std::int64_t> number() const;
    /// Empty unless this is a single symbol.
    const std::string& symbol() const;

    /// True only when no choice of the symbols could make it negative.
    bool isNeverNegative() const;

    /// True only when no choice of the symbols could make the two equal.
    bool conflictsWith(const Dim& other) const {
        return isKnown() && other.isKnown() && size_ != other.size_;
    }
    auto operator<=>(const Dim&) const = default;

private:
    friend struct SizeExpression;

    std::int64_t size_ = -1;
    const SizeExpression* expression_ = nullptr; ///< Interned, so that shapes copy as plain bytes.
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);

/// Rounds down. The result is unknown unless `divisor` is a positive number, or a product that divides every
/// term of `dividend`.
Dim floorDivide(const Dim& dividend, const Dim& divisor);
Dim minimum(const Dim& a, const Dim& b);
Dim maximum(const Dim& a, const Dim& b);

/// The number for which `capped` is minimum(size, number), if there is one.
std::optional<std::int64_t> limitOn(const Dim& capped, const Dim& size);

/// The symbols that the size is made of, each once.
std::set<Dim> symbolsIn(const Dim& dim);

/// "12", "N", "P + T", "(H + 1)//2" or "?".
std::string toString(const Dim& dim);

/// Gives the symbols their values, and evaluates expressions of them.
class SymbolValues {
public:
    void set(const Dim& symbol, std::int64_t value) { values_.emplace_back(symbol, value); }

    /// Empty for an unknown size, and for one with a symbol that has no value.
    std::optional<std::int64_t> evaluate(const Dim& dim);

private:
    /// Includes the expressions evaluated so far. A model has few distinct ones.
    std::vector<std::pair<Dim, std::int64_t>> values_;
};

} // namespace ty
