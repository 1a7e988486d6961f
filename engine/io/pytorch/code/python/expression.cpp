#include "engine/io/pytorch/code/python/expression.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace ty::pytorch {
namespace {

constexpr int conditionalLevel = 1;
constexpr int notLevel = 4;
constexpr int comparisonLevel = 5;
constexpr int unaryLevel = 12;
constexpr int atomLevel = 13;

Expr literalOf(std::string text) { return {Expr::Kind::Literal, std::move(text)}; }

template <class Real>
Expr realLiteral(Real number) {
    if (std::isnan(number))
        return nameExpr("torch.nan");
    if (std::isinf(number))
        return py(number < 0 ? "-torch.inf" : "torch.inf");
    // The shortest digits of the largest f32 are beyond it as a double, which PyTorch refuses.
    if (std::abs(number) == std::numeric_limits<float>::max())
        return py(number < 0 ? "torch.finfo(torch.float32).min" : "torch.finfo(torch.float32).max");
    std::string text = std::format("{}", number);
    std::erase(text, '+');
    if (const std::size_t exponent = text.find('e'); exponent == std::string::npos)
        text += text.find('.') == std::string::npos ? ".0" : "";
    else if (const std::size_t digit = exponent + (text[exponent + 1] == '-' ? 2 : 1); text[digit] == '0')
        text.erase(digit, 1);
    return literalOf(text);
}

int levelOf(const Expr& expr) {
    if (expr.is(Expr::Kind::Binary))
        return precedenceOf(expr.text);
    if (expr.is(Expr::Kind::Unary))
        return expr.text == "not " ? notLevel : unaryLevel;
    if (expr.is(Expr::Kind::Literal) && expr.text.starts_with('-'))
        return unaryLevel;
    return expr.is(Expr::Kind::Conditional) ? conditionalLevel : atomLevel;
}

std::string operandText(const Expr& expr, int leastLevel) {
    return levelOf(expr) < leastLevel ? "(" + toText(expr) + ")" : toText(expr);
}

bool isSimpleBound(const Expr& bound) {
    return bound.is(Expr::Kind::Unary) ? isSimpleBound(bound.parts[0]) : bound.parts.empty();
}

std::string sliceText(const Expr& slice) {
    const bool isSpaced = !std::ranges::all_of(slice.parts, isSimpleBound);
    const auto gapAt = [&](int at) {
        return isSpaced && !slice.parts[at].is(Expr::Kind::Nothing) ? " " : "";
    };
    std::string text = toText(slice.parts[0]) + gapAt(0) + ":" + gapAt(1) + toText(slice.parts[1]);
    if (!slice.parts[2].is(Expr::Kind::Nothing))
        text += std::format("{}:{}{}", gapAt(1), gapAt(2), toText(slice.parts[2]));
    return text;
}

} // namespace

Expr attributeExpr(Expr owner, std::string name) {
    return {Expr::Kind::Attribute, std::move(name), {std::move(owner)}};
}

Expr binary(Expr left, std::string op, Expr right) {
    return {Expr::Kind::Binary, std::move(op), {std::move(left), std::move(right)}};
}

Expr toExpr(std::int64_t number) { return literalOf(std::to_string(number)); }
Expr toExpr(bool truth) { return literalOf(truth ? "True" : "False"); }
Expr toExpr(float number) { return realLiteral(number); }
Expr toExpr(double number) { return realLiteral(number); }

Expr toExpr(const Integers& numbers) {
    Exprs items;
    for (const std::int64_t number : numbers)
        items.push_back(toExpr(number));
    return tupleOf(std::move(items));
}

Expr stringLiteral(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\')
            quoted += std::format("\\x{:02x}", static_cast<unsigned char>(letter));
        else
            quoted += letter;
    }
    return literalOf(quoted + '"');
}

Expr elementLiteral(const Tensor& tensor, std::int64_t index) {
    if (tensor.element() == ElementType::Bool)
        return toExpr(tensor.at(index) != 0);
    if (tensor.element() == ElementType::F64 || isHalf(tensor.element()))
        return toExpr(tensor.at(index));
    return isFloat(tensor.element()) ? toExpr(static_cast<float>(tensor.at(index)))
                                     : literalOf(formatElement(tensor, index));
}

Expr perAxis(const Integers& numbers) {
    return std::ranges::count(numbers, numbers.at(0)) == std::ssize(numbers)
               ? toExpr(numbers[0])
               : literalOf(toText(toExpr(numbers)));
}

std::optional<std::int64_t> integerIn(const Expr& expr) {
    return expr.is(Expr::Kind::Literal) ? parseNumber<std::int64_t>(expr.text) : std::nullopt;
}

int precedenceOf(std::string_view op) {
    static const std::map<std::string_view, int> levels{
        {"or", 2}, {"and", 3}, {"==", 5}, {"!=", 5}, {"<", 5},  {"<=", 5}, {">", 5},   {">=", 5}, {"|", 6},
        {"^", 7},  {"&", 8},   {"+", 10}, {"-", 10}, {"*", 11}, {"/", 11}, {"//", 11}, {"%", 11}, {"@", 11}};
    const auto found = levels.find(op);
    return found == levels.end() ? 0 : found->second;
}

Exprs shownArguments(const Expr& call) {
    Exprs shown;
    for (const Expr& argument : std::span(call.parts).subspan(1)) {
        const bool isKeyword = argument.is(Expr::Kind::Keyword);
        if (!(isKeyword ? argument.parts[0] : argument).is(Expr::Kind::Nothing) &&
            !(isKeyword && !argument.hint.empty() && toText(argument.parts[0]) == argument.hint))
            shown.push_back(argument);
    }
    return shown;
}

std::string toText(const Expr& expr) {
    using enum Expr::Kind;
    const Exprs& parts = expr.parts;
    switch (expr.kind) {
    case Nothing:
    case Name:
    case Literal: return expr.text;
    case Attribute: return operandText(parts[0], atomLevel) + "." + expr.text;
    case Call: return toText(parts[0]) + "(" + join(shownArguments(expr), ", ", toText) + ")";
    case Keyword: return expr.text + "=" + toText(parts[0]);
    case Subscript:
        return operandText(parts[0], atomLevel) + "[" + join(std::span(parts).subspan(1), ", ", toText) + "]";
    case Slice: return sliceText(expr);
    case Unary: return expr.text + operandText(parts[0], levelOf(expr) + 1);
    case Binary:
        // Python would chain two comparisons, and a reader might misread a * b @ c.
        return std::format(
            "{} {} {}",
            operandText(
                parts[0],
                levelOf(expr) +
                    (levelOf(expr) == comparisonLevel || (expr.text == "@" && parts[0].text != "@") ? 1 : 0)),
            expr.text, operandText(parts[1], levelOf(expr) + 1));
    case Conditional:
        return std::format("{} if {} else {}", operandText(parts[0], conditionalLevel + 1),
                           operandText(parts[1], conditionalLevel + 1),
                           operandText(parts[2], conditionalLevel + 1));
    case Tuple: return "(" + join(parts, ", ", toText) + (parts.size() == 1 ? ",)" : ")");
    case List: return "[" + join(parts, ", ", toText) + "]";
    case Starred: return "*" + operandText(parts[0], atomLevel);
    case Repeated: return std::format("[{} for _ in range({})]", toText(parts[0]), expr.id);
    default: return std::format("<{}:{}>", static_cast<int>(expr.kind), expr.id);
    }
}

} // namespace ty::pytorch
