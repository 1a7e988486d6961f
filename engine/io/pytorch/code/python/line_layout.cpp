// Breaks statements into lines. A line that is too long is broken in its last call's brackets, where the
// formatter's choice is simple to foresee. Any other has its parts moved to lines of their own.

#include "engine/io/pytorch/code/python/statement.h"

#include <algorithm>
#include <format>

namespace ty::pytorch {
namespace {

constexpr std::size_t lineWidth = 88;
constexpr std::size_t indentWidth = 4;

std::string indentOf(int depth) {
    std::string spaces(depth * indentWidth, ' ');
    return spaces;
}

bool isDottedName(const Expr& expr) {
    return expr.is(Expr::Kind::Attribute) || (expr.is(Expr::Kind::Subscript) && expr.id > 0)
               ? isDottedName(expr.parts[0])
               : expr.is(Expr::Kind::Name);
}

/// Empty if the lines cannot be made to fit.
std::string brokenLines(const std::string& before, const Expr& expr, const std::string& after, int depth) {
    const std::string indent = indentOf(depth);
    if (const std::string flat = indent + before + toText(expr) + after; flat.size() <= lineWidth)
        return flat + "\n";
    if (expr.is(Expr::Kind::Keyword))
        return brokenLines(before + expr.text + "=", expr.parts[0], after, depth);
    const bool isCall = expr.is(Expr::Kind::Call) && isDottedName(expr.parts[0]);
    if (!isCall && !expr.is(Expr::Kind::List) && !expr.is(Expr::Kind::Tuple))
        return {};
    const Exprs items = isCall ? shownArguments(expr) : expr.parts;
    const std::string_view brackets = expr.is(Expr::Kind::List) ? "[]" : "()";
    std::string text = indent + before + (isCall ? toText(expr.parts[0]) : "") + brackets[0];
    if (items.empty() || text.size() > lineWidth)
        return {};
    text += "\n";
    if (const std::string all = indentOf(depth + 1) + join(items, ", ", toText);
        isCall && all.size() <= lineWidth)
        return text + all + "\n" + indent + brackets[1] + after + "\n";
    for (const Expr& item : items) {
        const std::string lines = brokenLines("", item, ",", depth + 1);
        if (lines.empty())
            return {};
        text += lines;
    }
    return text + indent + brackets[1] + after + "\n";
}

/// The longest operand that has a value of its own, and that is evaluated whenever the whole is.
Expr* longestOperandOf(Expr& expr) {
    using enum Expr::Kind;
    if (expr.is(Conditional) || expr.is(Repeated) || expr.text == "and" || expr.text == "or")
        return nullptr;
    Expr* longest = nullptr;
    for (Expr& part : expr.parts) {
        const bool isCallee = expr.is(Call) && &part == expr.parts.data();
        const bool isWrapper = isCallee || part.is(Keyword) || part.is(Slice) || part.is(Starred);
        Expr* operand = isWrapper ? (isDottedName(part) ? nullptr : longestOperandOf(part)) : &part;
        if (operand && !operand->parts.empty() &&
            (!longest || toText(*operand).size() > toText(*longest).size()))
            longest = operand;
    }
    return longest;
}

std::string targetText(const Expr& target) {
    return target.is(Expr::Kind::Tuple) && target.parts.size() > 1 ? join(target.parts, ", ", toText)
                                                                   : toText(target);
}

class LinePrinter {
public:
    LinePrinter(std::string& text, const std::function<bool(const std::string&)>& isTaken)
        : text_(text), isTaken_(isTaken) {}

    void print(const Statements& statements, int depth) {
        for (const Statement& statement : statements) {
            partsInUse_.clear();
            print(statement, depth);
        }
    }

private:
    void print(const Statement& statement, int depth) {
        const Expr& value = statement.value;
        switch (statement.kind) {
        case Statement::Kind::Assign: assignment(statement.target, value, depth); break;
        case Statement::Kind::Evaluate: line("", value, "", depth); break;
        case Statement::Kind::If: line("if ", value, ":", depth); break;
        case Statement::Kind::For:
            line("for " + targetText(statement.target) + " in ", value, ":", depth);
            break;
        case Statement::Kind::Break: text_ += indentOf(depth) + "break\n"; break;
        case Statement::Kind::Return: bareTuple("return ", value, depth); break;
        }
        print(statement.body, depth + 1);
        if (!statement.otherwise.empty())
            text_ += indentOf(depth) + "else:\n";
        print(statement.otherwise, depth + 1);
    }

    void assignment(const Expr& target, const Expr& value, int depth) {
        constexpr std::size_t longestTargets = 40;
        if (!target.is(Expr::Kind::Tuple)) {
            line(toText(target) + " = ", value, "", depth);
        } else if (targetText(target).size() <= longestTargets) {
            bareTuple(targetText(target) + " = ", value, depth);
        } else {
            const Expr whole = movedOut(value, depth);
            text_ += indentOf(depth) + "(\n";
            for (const Expr& one : target.parts)
                text_ += indentOf(depth + 1) + toText(one) + ",\n";
            text_ += indentOf(depth) + ") = " + whole.text + "\n";
        }
    }

    void bareTuple(const std::string& before, const Expr& value, int depth) {
        if (const std::string flat = indentOf(depth) + before + targetText(value); flat.size() <= lineWidth)
            text_ += flat + "\n";
        else
            line(before, value, "", depth);
    }

    Expr movedOut(const Expr& value, int depth) {
        const std::string name = unusedName(
            "part", [&](const std::string& other) { return isTaken_(other) || partsInUse_.contains(other); });
        partsInUse_.insert(name);
        line(name + " = ", value, "", depth);
        return nameExpr(name);
    }

    void line(const std::string& before, Expr value, const std::string& after, int depth) {
        std::string lines;
        while ((lines = brokenLines(before, value, after, depth)).empty()) {
            Expr* operand = longestOperandOf(value);
            if (!operand) {
                text_ +=
                    std::format("{}{}{}{}  # fmt: skip\n", indentOf(depth), before, toText(value), after);
                return;
            }
            *operand = movedOut(*operand, depth);
        }
        text_ += lines;
    }

    std::string& text_;
    const std::function<bool(const std::string&)>& isTaken_;
    std::set<std::string> partsInUse_;
};

} // namespace

void printStatements(std::string& text, const Statements& statements, int depth,
                     const std::function<bool(const std::string&)>& isTaken) {
    LinePrinter(text, isTaken).print(statements, depth);
}

void printMethodHead(std::string& text, const std::string& name, const Texts& parameters,
                     const std::string& result) {
    Expr head = py("$0(self)", nameExpr(name));
    std::ranges::transform(parameters, std::back_inserter(head.parts), nameExpr);
    text += brokenLines("def ", head, std::format(" -> {}:", result), 1);
}

} // namespace ty::pytorch
