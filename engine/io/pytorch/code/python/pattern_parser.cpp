// Reads the patterns of Python from which the rules build their expressions.

#include "engine/io/pytorch/code/python/expression.h"

#include <algorithm>
#include <cctype>

namespace ty::pytorch {
namespace {

bool isWordLetter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

class PatternParser {
public:
    PatternParser(std::string_view pattern, const Exprs& arguments)
        : pattern_(pattern), rest_(trimmed(pattern)), arguments_(arguments) {}

    Expr whole() {
        Expr expr = conditional();
        require(rest_.empty());
        return expr;
    }

private:
    using enum Expr::Kind;

    void require(bool holds) const {
        if (!holds)
            throw std::logic_error("a wrong pattern of Python: " + std::string(pattern_));
    }

    std::string_view peek() const {
        if (rest_.empty())
            return {};
        if (rest_[0] == '$')
            return rest_.substr(0, 2);
        if (rest_[0] == '"')
            return rest_.substr(0, rest_.find('"', 1) + 1);
        if (isWordLetter(rest_[0])) {
            const bool isNumber = std::isdigit(static_cast<unsigned char>(rest_[0])) != 0;
            const auto continues = [&](char letter) {
                return isWordLetter(letter) || (isNumber && letter == '.');
            };
            return {rest_.begin(), std::ranges::find_if_not(rest_, continues)};
        }
        return rest_.substr(0, rest_.starts_with("...") ? 3 : precedenceOf(rest_.substr(0, 2)) > 0 ? 2 : 1);
    }

    std::string next() {
        const std::string_view token = peek();
        require(!token.empty());
        rest_ = trimmed(rest_.substr(token.size()));
        return std::string(token);
    }

    bool takes(std::string_view token) { return peek() == token && !next().empty(); }

    Expr conditional() {
        Expr value = operation(1);
        if (!takes("if"))
            return value;
        Expr test = operation(1);
        require(takes("else"));
        return {Conditional, {}, {std::move(value), std::move(test), conditional()}};
    }

    Expr operation(int leastLevel) {
        Expr left = unary();
        while (precedenceOf(peek()) >= leastLevel) {
            const std::string op = next();
            left = binary(std::move(left), op, operation(precedenceOf(op) + 1));
        }
        return left;
    }

    Expr unary() {
        if (takes("not"))
            return {Unary, "not ", {unary()}};
        if (peek() != "-" && peek() != "~")
            return postfix();
        const std::string op = next();
        Expr operand = unary();
        if (op == "-" && operand.is(Literal) && !operand.text.starts_with('-'))
            return {Literal, op + operand.text};
        return {Unary, op, {std::move(operand)}};
    }

    Expr postfix() {
        for (Expr expr = atom();;) {
            if (takes("."))
                expr = attributeExpr(std::move(expr), next());
            else if (takes("("))
                expr = items({Call, {}, {std::move(expr)}}, ")");
            else if (takes("["))
                expr = items({Subscript, {}, {std::move(expr)}}, "]");
            else
                return expr;
        }
    }

    Expr atom() {
        const std::string token = next();
        if (token[0] == '$')
            return arguments_.at(token.at(1) - '0');
        if (token == "[")
            return items({List}, "]");
        if (token == "(") {
            const bool isSpliced = peek() == "*";
            Expr tuple = items({Tuple}, ")");
            return tuple.parts.size() == 1 && !isSpliced ? tuple.parts[0] : tuple;
        }
        const bool isLiteral = std::isdigit(static_cast<unsigned char>(token[0])) != 0 || token[0] == '"' ||
                               token == "True" || token == "False";
        return {isLiteral ? Literal : Name, token};
    }

    Expr items(Expr owner, std::string_view closer) {
        while (!takes(closer)) {
            if (!takes("*"))
                owner.parts.push_back(item());
            else if (const Expr many = postfix(); many.is(Tuple) || many.is(List))
                owner.parts.insert(owner.parts.end(), many.parts.begin(), many.parts.end());
            else
                owner.parts.push_back({Starred, {}, {many}});
            require(takes(",") || peek() == closer);
        }
        return owner;
    }

    Expr bound() { return peek() == ":" || peek() == "," || peek() == "]" ? Expr() : conditional(); }

    Expr item() {
        Expr first = bound();
        if (takes(":")) {
            Expr slice{Slice, {}, {std::move(first), bound(), {}}};
            slice.parts[2] = takes(":") ? bound() : Expr();
            return slice;
        }
        if (!takes("="))
            return first;
        Expr keyword{Keyword, first.text, {conditional()}};
        if (Expr& value = keyword.parts[0]; value.is(Literal) && value.hint.empty())
            value.hint = keyword.text;
        // A default is the text up to the next argument.
        if (takes("?")) {
            keyword.hint = rest_.substr(0, rest_.find_first_of(",)"));
            rest_.remove_prefix(keyword.hint.size());
        }
        return keyword;
    }

    std::string_view pattern_;
    std::string_view rest_;
    const Exprs& arguments_;
};

} // namespace

Expr parsePattern(std::string_view pattern, const Exprs& arguments) {
    return PatternParser(pattern, arguments).whole();
}

} // namespace ty::pytorch
