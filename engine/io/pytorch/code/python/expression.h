#pragma once

#include "engine/ir/attribute.h"

/// Python's expressions as trees. Only this program's own patterns are ever parsed, and a model's text enters
/// a tree only through identifierFor() or as a quoted literal, so it cannot become code.
namespace ty::pytorch {

struct Expr {
    enum class Kind : std::uint8_t {
        Nothing, ///< An argument or a bound that is left out.
        Name,
        Literal,     ///< `hint` names the argument that it becomes if a class's instances differ in it.
        Attribute,   ///< parts[0].text
        Call,        ///< parts[0](parts[1], …)
        Keyword,     ///< text=parts[0]. It is left out where its value reads as `hint`.
        Subscript,   ///< parts[0][parts[1], …]. For a list of modules, `id` is that list's length.
        Slice,       ///< parts[0]:parts[1]:parts[2]
        Unary,       ///< text parts[0]
        Binary,      ///< parts[0] text parts[1]
        Conditional, ///< parts[0] if parts[1] else parts[2]
        Tuple,
        List,
        Starred,
        Repeated, ///< [parts[0] for _ in range(id)]

        // These stand for entry `id` of a table, and are replaced before the code is printed.
        Variable,
        Member,
        Instance, ///< The call of a class's constructor.
        Size,
        Device, ///< The device of any tensor at hand. One of the element type `id` is preferred.
    };

    Kind kind = Kind::Nothing;
    std::string text;
    std::vector<Expr> parts;
    int id = 0;
    std::string hint;

    bool is(Kind other) const { return kind == other; }
    bool operator==(const Expr&) const = default;
};

using Exprs = std::vector<Expr>;

inline Expr nameExpr(std::string text) { return {Expr::Kind::Name, std::move(text)}; }
inline Expr reference(Expr::Kind kind, int id) { return {.kind = kind, .id = id}; }
inline Expr tupleOf(Exprs items) { return {Expr::Kind::Tuple, {}, std::move(items)}; }
inline Expr listOf(Exprs items) { return {Expr::Kind::List, {}, std::move(items)}; }
Expr attributeExpr(Expr owner, std::string name);
Expr binary(Expr left, std::string op, Expr right);

inline Expr toExpr(Expr expr) { return expr; }
inline Expr toExpr(Exprs items) { return tupleOf(std::move(items)); }
Expr toExpr(std::int64_t number);
inline Expr toExpr(int number) { return toExpr(std::int64_t{number}); }
Expr toExpr(bool truth);
Expr toExpr(float number);
Expr toExpr(double number);
Expr toExpr(const Integers& numbers);
Expr toExpr(const char*) = delete; ///< It would be taken for a bool.

Expr stringLiteral(std::string_view text);
Expr elementLiteral(const Tensor& tensor, std::int64_t index);

/// One number if all are equal, as a layer's arguments take them, and otherwise a tuple.
Expr perAxis(const Integers& numbers);

/// A literal with the name of the argument that it may become.
template <class T>
Expr hinted(std::string hint, const T& value) {
    Expr expr = toExpr(value);
    expr.hint = std::move(hint);
    return expr;
}

/// The number, if the expression is an integer literal.
std::optional<std::int64_t> integerIn(const Expr& expr);

/// Parses Python, in which $0, $1, … stand for the arguments. `*$0` splices in the items of a tuple or list,
/// and `stride=$0?1` is left out where the value is 1.
Expr parsePattern(std::string_view pattern, const Exprs& arguments);

template <class... Arguments>
Expr py(std::string_view pattern, const Arguments&... arguments) {
    return parsePattern(pattern, {toExpr(arguments)...});
}

/// On one line, with the spaces and brackets that ruff's formatter gives it.
std::string toText(const Expr& expr);

/// The arguments of a call that are not left out.
Exprs shownArguments(const Expr& call);

/// How tightly a binary operator binds. Zero for any other text.
int precedenceOf(std::string_view op);

/// Visits the expression and then its parts. `visit` may replace it.
template <class Tree, class Visit>
void forEachPart(Tree& expr, const Visit& visit) {
    visit(expr);
    for (auto& part : expr.parts)
        forEachPart(part, visit);
}

} // namespace ty::pytorch
