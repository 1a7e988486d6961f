#include "engine/io/pytorch/code/forward_method.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

/// The most parts that a line may grow to. Any number counts as one, so that a class's instances agree.
constexpr int mostPartsInLine = 18;
constexpr std::size_t lettersPerPart = 6;

int partCount(const Expr& expr) {
    int count = 0;
    forEachPart(expr, [&](const Expr& part) {
        count += part.is(Expr::Kind::Nothing) ? 0
                                              : 1 + (part.is(Expr::Kind::Attribute)
                                                         ? static_cast<int>(part.text.size() / lettersPerPart)
                                                         : 0);
    });
    return count;
}

class Scheduler {
public:
    Scheduler(Statements statements, const std::vector<Variable>& variables)
        : statements_(std::move(statements)),
          variables_(variables),
          needs_(statements_.size()),
          isDone_(statements_.size()) {
        std::map<int, std::vector<std::size_t>> writers;
        std::map<int, std::vector<std::size_t>> readers;
        std::optional<std::size_t> barrier;
        for (std::size_t at = 0; at < statements_.size(); ++at) {
            const Statement& statement = statements_[at];
            const Accesses accesses = accessesOf(statement);
            std::set<int> used(accesses.reads.begin(), accesses.reads.end());
            used.insert(accesses.writes.begin(), accesses.writes.end());
            for (const int id : used) {
                const bool writes = std::ranges::count(accesses.writes, id) > 0;
                for (const std::size_t writer : writers[id]) {
                    if (!(writes && statement.isPart && statements_[writer].isPart))
                        needs_[at].insert(writer);
                }
                if (writes)
                    needs_[at].insert(readers[id].begin(), readers[id].end());
                (writes ? writers : readers)[id].push_back(at);
            }
            if (barrier)
                needs_[at].insert(*barrier);
            if (statement.is(Statement::Kind::Break) || statement.is(Statement::Kind::Return)) {
                const auto earlier = std::views::iota(std::size_t{0}, at);
                needs_[at].insert(earlier.begin(), earlier.end());
                barrier = at;
            }
        }
    }

    Statements run() && {
        // The sizes of the inputs come first, where they part no other lines.
        for (std::size_t at = 0; at < statements_.size(); ++at) {
            const Expr& target = statements_[at].target;
            if (statements_[at].is(Statement::Kind::Assign) && target.is(Expr::Kind::Variable) &&
                variables_[target.id].isSize && statements_[at].guard.empty() && needs_[at].empty())
                emit(at);
        }
        for (std::size_t at = 0; at < statements_.size(); ++at) {
            if (isDone_[at] || statements_[at].isLazy)
                continue;
            emit(at);
            finishBranch(statements_[at].guard, at);
        }
        Statements ordered;
        for (const std::size_t at : order_)
            ordered.push_back(std::move(statements_[at]));
        return ordered;
    }

private:
    void emit(std::size_t at) {
        if (isDone_[at])
            return;
        isDone_[at] = true;
        for (const std::size_t need : needs_[at])
            emit(need);
        order_.push_back(at);
    }

    /// Goes on with what can run in this branch, and then in those around it.
    void finishBranch(Exprs guard, std::size_t from) {
        for (; !guard.empty(); guard.pop_back()) {
            for (std::size_t at = from + 1; at < statements_.size(); ++at) {
                const Statement& next = statements_[at];
                if (isDone_[at] || next.isLazy || !hasTests(next.guard, guard) ||
                    !std::ranges::all_of(needs_[at], [&](std::size_t need) { return isDone_[need]; }))
                    continue;
                emit(at);
                guard = next.guard;
            }
        }
    }

    Statements statements_;
    const std::vector<Variable>& variables_;
    std::vector<std::set<std::size_t>> needs_;
    std::vector<bool> isDone_;
    std::vector<std::size_t> order_;
};

bool callsModule(const Expr& expr) {
    bool calls = false;
    forEachPart(expr, [&](const Expr& part) {
        calls = calls || (part.is(Expr::Kind::Call) && part.hint == moduleCallMark);
    });
    return calls;
}

class Inliner {
public:
    Inliner(const Statements& statements, std::vector<Variable>& variables) : variables_(variables) {
        const Accesses accesses = accessesOf(statements);
        for (const int id : accesses.reads)
            ++uses_[id];
        for (const int id : accesses.writes)
            ++uses_[id];
    }

    void run(Statements& statements) {
        Statements kept;
        for (Statement& statement : statements) {
            run(statement.body);
            while (!kept.empty() && absorbs(statement, kept.back()))
                kept.pop_back();
            kept.push_back(std::move(statement));
        }
        statements = std::move(kept);
    }

private:
    bool absorbs(Statement& reader, const Statement& previous) {
        const Expr& variable = previous.target;
        if (!previous.is(Statement::Kind::Assign) || !variable.is(Expr::Kind::Variable) ||
            uses_[variable.id] != 2 || previous.guard != reader.guard || callsListItem(previous.value) ||
            callsListItem(reader.value))
            return false;
        // Each layer has a line, and so has what a layer's result is added to.
        const bool isClear = partCount(reader.value) + partCount(previous.value) <= mostPartsInLine &&
                             !(callsModule(reader.value) && callsModule(previous.value)) &&
                             !previous.value.is(Expr::Kind::Conditional) &&
                             !reader.value.is(Expr::Kind::Conditional);
        if (!isClear && reader.value != variable)
            return false;
        bool isFound = false;
        forEachPart(reader.value, [&](Expr& part) {
            if (!isFound && part == variable) {
                part = previous.value;
                isFound = true;
            }
        });
        // A layer's result that is only rearranged keeps the layer's name.
        if (isFound && reader.target.is(Expr::Kind::Variable) && variables_[reader.target.id].hint.empty() &&
            !reader.value.is(Expr::Kind::Binary) && !variables_[variable.id].isNamed)
            variables_[reader.target.id].hint = variables_[variable.id].hint;
        return isFound;
    }

    std::vector<Variable>& variables_;
    std::map<int, int> uses_;
};

bool isNegationOf(const Expr& test, const Expr& other) {
    return test.is(Expr::Kind::Unary) && test.text == "not " && test.parts[0] == other;
}

/// Makes `second` the else of `first`, or both one conditional expression. Returns whether it did.
bool joinAlternatives(Statement& first, Statement& second) {
    if (!first.is(Statement::Kind::If) || !first.otherwise.empty() ||
        !(isNegationOf(first.value, second.value) || isNegationOf(second.value, first.value)))
        return false;
    // Only a branch that never runs reads the other's values, but it must still come after them.
    const std::vector<int> written = accessesOf(first).writes;
    if (std::ranges::any_of(accessesOf(second).reads,
                            [&](int id) { return std::ranges::count(written, id) > 0; }))
        return false;
    if (isNegationOf(first.value, second.value))
        std::swap(first, second);
    const Statement& yes = first.body[0];
    const Statement& no = second.body[0];
    if (first.body.size() > 1 || second.body.size() > 1 || !yes.is(Statement::Kind::Assign) ||
        !no.is(Statement::Kind::Assign) || yes.target != no.target) {
        first.otherwise = std::move(second.body);
        return true;
    }
    // Linters want an expression for such an if and else, and a long one could not be laid out.
    constexpr int mostPartsInChoice = 9;
    if (yes.value == no.value ||
        partCount(first.value) + partCount(yes.value) + partCount(no.value) > mostPartsInChoice)
        return false;
    first = {.target = yes.target, .value = py("$0 if $1 else $2", yes.value, first.value, no.value)};
    return true;
}

void joinNestedIfs(Statement& outer) {
    while (outer.is(Statement::Kind::If) && outer.otherwise.empty() && outer.body.size() == 1 &&
           outer.body[0].is(Statement::Kind::If) && outer.body[0].otherwise.empty()) {
        Statement inner = std::move(outer.body[0]);
        outer.value = binary(outer.value, "and", inner.value);
        outer.body = std::move(inner.body);
    }
}

void dropTest(Statements& statements, const Expr& test) {
    forEachStatement(statements, [&](Statement& statement) { std::erase(statement.guard, test); });
}

Statements nested(Statements statements) {
    Statements result;
    for (auto next = statements.begin(); next != statements.end();) {
        if (next->guard.empty()) {
            next->body = nested(std::move(next->body));
            result.push_back(std::move(*next++));
            continue;
        }
        Statement branch{.kind = Statement::Kind::If, .value = next->guard[0]};
        for (; next != statements.end() && hasTests(next->guard, {branch.value}); ++next)
            branch.body.push_back(std::move(*next));
        dropTest(branch.body, branch.value);
        branch.body = nested(std::move(branch.body));
        if (result.empty() || !joinAlternatives(result.back(), branch))
            result.push_back(std::move(branch));
    }
    return result;
}

Statements scheduled(Statements statements, const std::vector<Variable>& variables) {
    for (Statement& loop : statements) {
        for (const Expr& test : loop.guard)
            dropTest(loop.body, test);
        loop.body = loop.body.empty() ? Statements() : scheduled(std::move(loop.body), variables);
    }
    return Scheduler(std::move(statements), variables).run();
}

/// Scopes that became no module have each read the same sizes.
void shareSizes(Statements& statements, const std::vector<Variable>& variables) {
    std::map<std::string, int> sizes;
    std::map<int, int> replaced;
    std::erase_if(statements, [&](const Statement& statement) {
        const int id = statement.target.id;
        if (!statement.target.is(Expr::Kind::Variable) || !variables[id].isSize || !statement.guard.empty())
            return false;
        return (replaced[id] = sizes.try_emplace(variables[id].hint, id).first->second) != id;
    });
    forEachPartIn(statements, [&](Expr& part) {
        if (part.is(Expr::Kind::Variable) && replaced.contains(part.id))
            part.id = replaced.at(part.id);
    });
}

/// n = x.shape[0] and t = x.shape[1] become n, t = x.shape[:2].
void unpackLeadingSizes(Statements& statements) {
    const auto axisIn = [&](std::size_t at) {
        const Expr& value = statements[at].value;
        return statements[at].is(Statement::Kind::Assign) && value.is(Expr::Kind::Subscript) &&
                       value.parts[0].text == "shape" && value.parts[0] == statements[0].value.parts[0] &&
                       statements[at].target.is(Expr::Kind::Variable)
                   ? integerIn(value.parts[1])
                   : std::nullopt;
    };
    std::map<std::int64_t, Expr> targets;
    for (std::size_t at = 0; at < statements.size(); ++at) {
        const std::optional<std::int64_t> axis = axisIn(at);
        if (!axis || !targets.try_emplace(*axis, statements[at].target).second)
            break;
    }
    if (targets.size() < 2 || targets.begin()->first != 0 ||
        targets.rbegin()->first + 1 != std::ssize(targets))
        return;
    const auto variables = targets | std::views::values;
    statements[0] = {.target = tupleOf({variables.begin(), variables.end()}),
                     .value = py("$0[:$1]", statements[0].value.parts[0], std::ssize(targets))};
    statements.erase(statements.begin() + 1, statements.begin() + std::ssize(targets));
}

} // namespace

Statements arranged(Statements statements, std::vector<Variable>& variables) {
    shareSizes(statements, variables);
    statements = scheduled(std::move(statements), variables);
    Inliner(statements, variables).run(statements);
    statements = nested(std::move(statements));
    forEachStatement(statements, joinNestedIfs);
    unpackLeadingSizes(statements);
    return statements;
}

} // namespace ty::pytorch
