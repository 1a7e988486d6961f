#include "engine/io/pytorch/code/modules.h"

#include "engine/io/pytorch/code/forward_method.h"
#include "engine/io/pytorch/code/member_tree.h"

#include <algorithm>
#include <format>

namespace ty::pytorch {
namespace {

/// A scope without members is worth a class from this many statements on.
constexpr std::size_t fewestStatementsOfClass = 4;

/// The statements of one scope, as a call would see them.
struct Callee {
    Statements statements; ///< Without the tests of `guard`.
    Exprs guard;
    std::vector<int> inputs;
    std::vector<int> results;
    std::string outline; ///< The same for two scopes that apply the same members in the same way.
};

Expr variablesExpr(const std::vector<int>& ids) {
    Exprs variables;
    for (const int id : ids)
        variables.push_back(reference(Expr::Kind::Variable, id));
    return tupleOf(std::move(variables));
}

Expr resultsExpr(const std::vector<int>& ids) {
    return ids.size() == 1 ? variablesExpr(ids).parts[0] : variablesExpr(ids);
}

/// The list that holds the outermost statements of a scope. Null if several do.
Statements* listHolding(Statements& statements, const Texts& scope) {
    const auto isOwn = [&](const Statement& statement) { return statement.scope == scope; };
    Statements* found = std::ranges::any_of(statements, isOwn) ? &statements : nullptr;
    for (Statement& statement : statements) {
        bool holdsAny = false;
        forEachStatement(statement.body,
                         [&](const Statement& inner) { holdsAny = holdsAny || isOwn(inner); });
        if (!holdsAny || isOwn(statement))
            continue;
        if (found)
            return nullptr;
        if (found = listHolding(statement.body, scope); !found)
            return nullptr;
    }
    return found;
}

/// Reorders the list so that the scope's statements follow each other, and returns them. Empty if another
/// statement has to run between them.
std::span<Statement> gather(Statements& statements, const Texts& scope) {
    const auto isOwn = [&](const Statement& statement) { return statement.scope == scope; };
    const auto first = std::ranges::find_if(statements, isOwn);
    const auto last = std::find_if(statements.rbegin(), statements.rend(), isOwn).base();
    if (first == statements.end())
        return {};
    struct Uses {
        std::set<int> reads;
        std::set<int> writes;

        bool precede(const Accesses& later) const {
            const auto isWritten = [&](int id) { return writes.contains(id); };
            return std::ranges::any_of(later.reads, isWritten) ||
                   std::ranges::any_of(later.writes, isWritten) ||
                   std::ranges::any_of(later.writes, [&](int id) { return reads.contains(id); });
        }
    };
    enum Turn : std::uint8_t { Before, Own, After };
    std::array<Uses, 3> uses;
    std::vector<Turn> turns;
    for (const Statement& statement : std::span(first, last)) {
        const Accesses accesses = accessesOf(statement);
        if (statement.is(Statement::Kind::Break) || (isOwn(statement) && uses[After].precede(accesses)))
            return {};
        const bool isLater = uses[Own].precede(accesses) || uses[After].precede(accesses);
        Uses& own = uses.at(turns.emplace_back(isOwn(statement) ? Own : isLater ? After : Before));
        own.reads.insert(accesses.reads.begin(), accesses.reads.end());
        own.writes.insert(accesses.writes.begin(), accesses.writes.end());
    }
    Statements span(std::make_move_iterator(first), std::make_move_iterator(last));
    auto next = first;
    for (const Turn turn : {Before, Own, After}) {
        for (std::size_t at = 0; at < span.size(); ++at) {
            if (turns[at] == turn)
                *next++ = std::move(span[at]);
        }
    }
    return {first + std::ranges::count(turns, Before),
            static_cast<std::size_t>(std::ranges::count(turns, Own))};
}

class ModuleDivider {
public:
    explicit ModuleDivider(Listing& listing) : listing_(listing), tree_(listing) {
        count(listing.statements, 1);
    }

    Modules run() && {
        std::vector<Texts> scopes;
        std::set<Texts> seen{{}};
        forEachStatement(listing_.statements, [&](const Statement& statement) {
            for (Texts scope = statement.scope; seen.insert(scope).second; scope.pop_back())
                scopes.push_back(scope);
        });
        std::ranges::stable_sort(scopes, std::greater(), &Texts::size);
        for (const Texts& scope : scopes) {
            if (!tryToClose(scope) &&
                moveUp(scope, [&](const Statement& one) { return usesOuterMember(one, scope); }))
                tryToClose(scope);
            moveUp(scope, [](const Statement&) { return true; });
        }
        closeModel();
        modules_.keys = tree_.keys();
        return std::move(modules_);
    }

private:
    void count(std::span<const Statement> statements, int change) {
        const Accesses accesses = accessesOf(statements);
        for (const int id : accesses.reads)
            readCounts_[id] += change;
        for (const int id : accesses.writes)
            writeCounts_[id] += change;
    }

    bool usesOuterMember(const Statement& statement, const Texts& scope) const {
        bool uses = false;
        const std::span one(&statement, 1);
        forEachPartIn(one, [&](const Expr& part) {
            uses = uses || (part.is(Expr::Kind::Member) &&
                            !isWithin(parentOf(listing_.members[part.id].path), scope));
        });
        return uses;
    }

    /// A loop takes its body along. Returns whether any moved.
    bool moveUp(const Texts& scope, const std::function<bool(const Statement&)>& isChosen) {
        bool hasMoved = false;
        forEachStatement(listing_.statements, [&](Statement& statement) {
            if (statement.scope != scope || !isChosen(statement))
                return;
            hasMoved = true;
            std::span one(&statement, 1);
            forEachStatement(one, [&](Statement& inner) { inner.scope = parentOf(scope); });
        });
        return hasMoved;
    }

    /// Empty if a call cannot stand for the statements, as when a result is set on one branch only.
    std::optional<Callee> calleeOf(std::span<const Statement> own, const Texts& scope) {
        Callee callee{{own.begin(), own.end()}, own[0].guard};
        for (const Statement& statement : own)
            std::erase_if(callee.guard, [&](const Expr& test) { return !hasTests(statement.guard, {test}); });
        forEachStatement(callee.statements, [&](Statement& statement) {
            std::erase_if(statement.guard, [&](const Expr& test) { return hasTests(callee.guard, {test}); });
        });
        std::vector<int> variables;
        callee.outline = outlineOf(callee.statements, variables, [&](Expr& part) {
            const Member* member = part.is(Expr::Kind::Member) ? &listing_.members[part.id] : nullptr;
            if (member && member->tensors.empty() && member->constructor.is(Expr::Kind::Call) &&
                isWithin(member->path, scope) && !tree_.holdsMembers(member->path))
                part = member->constructor;
        });
        const Accesses accesses = accessesOf(callee.statements);
        for (const int id : variables) {
            const std::ptrdiff_t writes = std::ranges::count(accesses.writes, id);
            const bool isResult = writes > 0 && std::ranges::count(accesses.reads, id) < readCounts_[id];
            if ((writes > 0 && writes < writeCounts_[id]) ||
                ((writes == 0 || isResult) && !hasTests(callee.guard, listing_.variables[id].guard)))
                return std::nullopt;
            if (writes == 0 || isResult)
                (isResult ? callee.results : callee.inputs).push_back(id);
            callee.outline += isResult ? "r" : "-";
        }
        // A layer takes its features first, and then any mask.
        std::ranges::stable_partition(callee.inputs, [&](int id) {
            const std::optional<TensorType>& type = listing_.variables[id].type;
            return !type || type->element != ElementType::Bool;
        });
        return callee.results.empty() ? std::nullopt : std::optional(std::move(callee));
    }

    /// Whether the statements pass one value through all items of the list in turn.
    bool isSequence(const Callee& callee, const Texts& scope) const {
        if (callee.inputs.size() != 1 || callee.results.size() != 1 || !tree_.isList(scope) ||
            tree_.childCount(scope) != callee.statements.size())
            return false;
        Expr value = resultsExpr(callee.inputs);
        int position = -1;
        for (const Statement& statement : callee.statements) {
            const Exprs& parts = statement.value.parts;
            if (!statement.value.is(Expr::Kind::Call) || !parts[0].is(Expr::Kind::Member) ||
                !statement.guard.empty() || !statement.is(Statement::Kind::Assign) ||
                shownArguments(statement.value) != Exprs{value})
                return false;
            const Texts& path = listing_.members[parts[0].id].path;
            const int next = parentOf(path) == scope ? positionNamedBy(path.back()).value_or(-1) : -1;
            if (next <= std::exchange(position, next))
                return false;
            value = statement.target;
        }
        return value == resultsExpr(callee.results);
    }

    void addInstance(const Texts& scope, Callee callee) {
        tree_.makeClass(scope);
        forEachPartIn(callee.statements, [&](Expr& part) {
            if (part.is(Expr::Kind::Call) && part.parts[0].is(Expr::Kind::Member))
                part.hint = moduleCallMark;
            if (part.is(Expr::Kind::Member))
                part = tree_.accessOf(scope, listing_.members[part.id].path);
        });
        Statements construction = tree_.construction(scope);
        construction.insert(construction.begin(),
                            {.kind = Statement::Kind::Evaluate, .value = py("super().__init__()")});
        modules_.instances.push_back({scope, std::move(callee.inputs), std::move(construction),
                                      arranged(std::move(callee.statements), listing_.variables),
                                      std::move(callee.results)});
    }

    /// The module that runs the statements. Nothing if they are better left to the module around them.
    Expr moduleFor(const Callee& callee, const Texts& scope) {
        if (std::ranges::any_of(callee.statements,
                                [&](const auto& one) { return usesOuterMember(one, scope); })) {
            // An instance that shares all its weights is the other instance, called again.
            const auto twin = closed_.find(callee.outline);
            if (twin == closed_.end())
                return {};
            tree_.clear(scope);
            return twin->second;
        }
        // A stack that was drawn is a list, whose loop is easier to change.
        if (!listing_.drawnModules.contains(childOf(scope, "0")) && isSequence(callee, scope))
            return closed_[callee.outline] =
                       tree_.close(scope, py("nn.Sequential(*$0)", tree_.itemsOf(scope)));
        const bool isWorthIt = tree_.holdsMembers(scope) || positionNamedBy(scope.back()) ||
                               listing_.drawnModules.contains(scope) ||
                               callee.statements.size() >= fewestStatementsOfClass;
        if (tree_.isList(scope) || !isWorthIt)
            return {};
        Callee returning = callee;
        returning.statements.push_back(
            {.kind = Statement::Kind::Return, .value = resultsExpr(callee.results)});
        addInstance(scope, std::move(returning));
        return closed_[callee.outline] = tree_.close(
                   scope, reference(Expr::Kind::Instance, static_cast<int>(modules_.instances.size()) - 1));
    }

    bool tryToClose(const Texts& scope) {
        Statements* list = listHolding(listing_.statements, scope);
        const std::span<Statement> own = list ? gather(*list, scope) : std::span<Statement>();
        const std::optional<Callee> callee = own.empty() ? std::nullopt : calleeOf(own, scope);
        const Expr module = callee ? moduleFor(*callee, scope) : Expr();
        if (!callee || module.is(Expr::Kind::Nothing))
            return false;
        count(own, -1);
        own[0] = {.target = resultsExpr(callee->results),
                  .value = py("$0(*$1)", module, variablesExpr(callee->inputs)),
                  .scope = parentOf(scope),
                  .guard = callee->guard};
        count(own.first(1), 1);
        const auto first = list->begin() + (own.data() - list->data());
        list->erase(first + 1, first + std::ssize(own));
        if (Variable& result = listing_.variables[callee->results[0]];
            callee->results.size() == 1 && !result.isNamed)
            result.hint = positionNamedBy(scope.back()) ? "" : scope.back();
        return true;
    }

    void closeModel() {
        Callee model{std::move(listing_.statements), {}, listing_.inputs};
        Callee chain = model;
        chain.results = ownAccessesOf(model.statements.back()).reads;
        chain.statements.pop_back();
        if (!model.statements.back().value.is(Expr::Kind::Variable) || !isSequence(chain, {})) {
            const Expr& returned = model.statements.back().value;
            for (const Expr& result : returned.is(Expr::Kind::Tuple) ? returned.parts : Exprs{returned})
                model.results.push_back(result.is(Expr::Kind::Variable) ? result.id : -1);
            addInstance({}, std::move(model));
            return;
        }
        Statements construction = tree_.construction({});
        construction.insert(construction.begin(),
                            {.kind = Statement::Kind::Evaluate,
                             .value = py("$0(*$1)", nameExpr("super().__init__"), tree_.itemsOf({}))});
        modules_.instances.push_back({.inputs = listing_.inputs, .construction = std::move(construction)});
    }

    Listing& listing_;
    MemberTree tree_;
    Modules modules_;
    std::map<int, std::ptrdiff_t> readCounts_;
    std::map<int, std::ptrdiff_t> writeCounts_;
    std::map<std::string, Expr> closed_; ///< The modules so far, by their outlines.
};

} // namespace

Modules divideIntoModules(Listing& listing) { return ModuleDivider(listing).run(); }

} // namespace ty::pytorch
