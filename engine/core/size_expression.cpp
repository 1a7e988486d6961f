#include "engine/core/size_expression.h"

#include "engine/core/text.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace ty {
namespace {

constexpr std::size_t longestExpression = 256;

bool isInWord(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

/// Evaluates + − × ÷ and brackets by recursive descent. Each symbol that it meets is listed and counts as 1.
class SizeEvaluator {
public:
    explicit SizeEvaluator(std::string_view text) : rest_(text) {}

    /// Empty if the text is no expression.
    std::optional<double> evaluate() {
        if (rest_.size() > longestExpression)
            return std::nullopt;
        const double value = sum();
        return isValid_ && trimmed(rest_).empty() ? std::optional(value) : std::nullopt;
    }

    /// The views point into the text given to the constructor.
    const std::vector<std::string_view>& symbols() const { return symbols_; }

private:
    bool takes(std::string_view token) {
        rest_ = trimmed(rest_);
        const bool isNext = rest_.starts_with(token);
        rest_.remove_prefix(isNext ? token.size() : 0);
        return isNext;
    }

    double sum() {
        for (double value = product();;) {
            if (takes("+"))
                value += product();
            else if (takes("-"))
                value -= product();
            else
                return value;
        }
    }

    double product() {
        for (double value = factor();;) {
            if (takes("*"))
                value *= factor();
            else if (takes("//"))
                value = std::floor(value / factor());
            else if (takes("/"))
                value /= factor();
            else
                return value;
        }
    }

    double bracketed() {
        const double value = sum();
        isValid_ = takes(")") && isValid_;
        return value;
    }

    double factor() {
        if (takes("-"))
            return -factor();
        if (takes("("))
            return bracketed();
        if (takes("floor("))
            return std::floor(bracketed());
        if (takes("ceiling("))
            return std::ceil(bracketed());
        const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, isInWord));
        rest_.remove_prefix(word.size());
        isValid_ = isValid_ && !word.empty();
        const std::optional<std::int64_t> number = parseNumber<std::int64_t>(word);
        if (!number)
            symbols_.push_back(word);
        return static_cast<double>(number.value_or(1));
    }

    std::string_view rest_;
    std::vector<std::string_view> symbols_;
    bool isValid_ = true;
};

} // namespace

std::vector<std::string> symbolsInExpression(const Dim& dim) {
    SizeEvaluator evaluator(dim.symbol());
    if (std::ranges::all_of(dim.symbol(), isInWord) || !evaluator.evaluate())
        return {};
    return {evaluator.symbols().begin(), evaluator.symbols().end()};
}

Dim substituted(const Dim& dim, std::string_view symbol, std::int64_t size) {
    SizeEvaluator before(dim.symbol());
    if (!before.evaluate())
        return dim;
    std::string text = dim.symbol();
    for (const std::string_view word : before.symbols() | std::views::reverse) {
        if (word == symbol)
            text.replace(word.data() - dim.symbol().data(), word.size(), std::to_string(size));
    }
    SizeEvaluator after(text);
    const double value = after.evaluate().value_or(-1);
    const bool isSize = value >= 0 && value <= static_cast<double>(maxElements) && value == std::floor(value);
    return after.symbols().empty() && isSize ? Dim(std::llround(value)) : Dim::named(text);
}

} // namespace ty
