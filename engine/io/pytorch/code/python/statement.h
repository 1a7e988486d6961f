#pragma once

#include "engine/io/pytorch/code/python/expression.h"

#include <set>

namespace ty::pytorch {

struct Statement {
    enum class Kind : std::uint8_t {
        Assign,
        Evaluate, ///< A call for its effect. `target` is the variable that it changes, if any.
        If,
        For, ///< for target in value
        Break,
        Return,
    };

    Kind kind = Kind::Assign;
    Expr target;
    Expr value;
    std::vector<Statement> body;
    std::vector<Statement> otherwise;

    Texts scope;         ///< The path of the module that runs it.
    Exprs guard;         ///< The tests under which it runs, each after those that it needs. They become Ifs.
    bool isLazy = false; ///< It goes just before the first statement that needs it.
    bool isPart = false; ///< One of several that give a variable its value, in any order.

    bool is(Kind other) const { return kind == other; }
};

using Statements = std::vector<Statement>;

/// Visits each statement and then those inside it.
template <class List, class Visit>
void forEachStatement(List& statements, const Visit& visit) {
    for (auto& statement : statements) {
        visit(statement);
        forEachStatement(statement.body, visit);
        forEachStatement(statement.otherwise, visit);
    }
}

/// Visits every part of the statement's own expressions.
template <class One, class Visit>
void forEachOwnPart(One& statement, const Visit& visit) {
    for (auto& test : statement.guard)
        forEachPart(test, visit);
    forEachPart(statement.value, visit);
    forEachPart(statement.target, visit);
}

template <class List, class Visit>
void forEachPartIn(List& statements, const Visit& visit) {
    forEachStatement(statements, [&](auto& statement) { forEachOwnPart(statement, visit); });
}

/// The variables that statements use, in order and with repeats.
struct Accesses {
    std::vector<int> reads;
    std::vector<int> writes;
};

Accesses ownAccessesOf(const Statement& statement);
Accesses accessesOf(std::span<const Statement> statements);
inline Accesses accessesOf(const Statement& statement) { return accessesOf(std::span(&statement, 1)); }

/// Whether every test of `weaker` is in `guard`.
bool hasTests(const Exprs& guard, const Exprs& weaker);

/// Text that is the same for statements that differ only in their variables' ids. `numbers` gets those
/// variables in the order of their first use. `change` may first rewrite each part.
std::string outlineOf(Statements statements, std::vector<int>& numbers,
                      const std::function<void(Expr&)>& change);

/// Appends the statements as ruff's formatter lays them out by default. `isTaken` tells the names that a part
/// of a line that is too long cannot be given.
void printStatements(std::string& text, const Statements& statements, int depth,
                     const std::function<bool(const std::string&)>& isTaken);

/// Appends the head of a method. Each parameter has its annotation.
void printMethodHead(std::string& text, const std::string& name, const Texts& parameters,
                     const std::string& result);

} // namespace ty::pytorch
