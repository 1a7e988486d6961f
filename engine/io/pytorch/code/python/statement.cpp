#include "engine/io/pytorch/code/python/statement.h"

#include <algorithm>
#include <format>

namespace ty::pytorch {
namespace {

void addVariables(const Expr& expr, std::vector<int>& ids) {
    forEachPart(expr, [&](const Expr& part) {
        if (part.is(Expr::Kind::Variable))
            ids.push_back(part.id);
    });
}

void addOwnAccesses(const Statement& statement, Accesses& accesses) {
    addVariables(statement.value, accesses.reads);
    for (const Expr& test : statement.guard)
        addVariables(test, accesses.reads);
    const bool setsPart = statement.target.is(Expr::Kind::Subscript);
    if (setsPart)
        addVariables(statement.target, accesses.reads);
    addVariables(setsPart ? statement.target.parts[0] : statement.target, accesses.writes);
}

} // namespace

Accesses ownAccessesOf(const Statement& statement) {
    Accesses accesses;
    addOwnAccesses(statement, accesses);
    return accesses;
}

Accesses accessesOf(std::span<const Statement> statements) {
    Accesses accesses;
    forEachStatement(statements, [&](const Statement& statement) { addOwnAccesses(statement, accesses); });
    return accesses;
}

bool hasTests(const Exprs& guard, const Exprs& weaker) {
    return std::ranges::all_of(weaker, [&](const Expr& test) { return std::ranges::count(guard, test) > 0; });
}

std::string outlineOf(Statements statements, std::vector<int>& numbers,
                      const std::function<void(Expr&)>& change) {
    std::map<int, int> renumbered;
    forEachPartIn(statements, [&](Expr& part) {
        change(part);
        if (!part.is(Expr::Kind::Variable))
            return;
        const auto [entry, isNew] = renumbered.try_emplace(part.id, renumbered.size());
        if (isNew)
            numbers.push_back(part.id);
        part.id = entry->second;
    });
    std::string text;
    forEachStatement(statements, [&](const Statement& one) {
        text += std::format("{} {} {} {} = {} if {}\n", static_cast<int>(one.kind), one.body.size(),
                            one.otherwise.size(), toText(one.target), toText(one.value),
                            toText(listOf(one.guard)));
    });
    return text;
}

} // namespace ty::pytorch
